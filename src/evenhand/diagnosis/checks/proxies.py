"""Proxies: how well features predict each attribute on holdout rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evenhand.diagnosis.auc import AucEstimate
from evenhand.diagnosis.binning import bin_feature, cross_bins
from evenhand.diagnosis.context import MIN_GROUP_SIZE, CheckContext, find_testable_groups
from evenhand.diagnosis.evidence import Evidence, merge_evidence
from evenhand.diagnosis.membership_models import (
    MembershipTarget,
    PairScreen,
    evaluate_boosted_model,
    evaluate_table_model,
)
from evenhand.diagnosis.schema import AttributeRecovery, Proxy, ProxyKind
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.features import Feature
from evenhand.progress import report_progress
from evenhand.results.schema import Finding, IntervalEstimate
from evenhand.results.verdict import get_severity
from evenhand.stats.arrays import FloatArray
from evenhand.stats.distributions import get_critical_z

MAX_ROW_COUNT = 100_000
MAX_GROUP_COUNT = 8
MAX_BOOSTED_FEATURE_COUNT = 30
MIN_AUC = 0.55
MIN_AUC_GAIN = 0.03  # Of a pair or of all features, over their best part.
AUC_LIMIT = 0.65
HIGH_AUC_LIMIT = 0.8
_KIND_COUNT = 3  # Single features, pairs and all features share a group's alpha equally.


class _Candidate(NamedTuple):
    kind: ProxyKind
    feature_indices: list[int]
    auc: AucEstimate
    test_count: int  # Of its kind, for the Bonferroni correction.
    single_aucs: tuple[float, ...] = ()


def check_proxies(context: CheckContext, alpha: float) -> Evidence:
    """Test single features, pairs and all features together as predictors of each attribute."""
    attributes = context.cube.attributes
    return merge_evidence(
        _check_attribute(context, attribute, alpha / len(attributes)) for attribute in attributes
    )


def _check_attribute(context: CheckContext, attribute: Attribute, alpha: float) -> Evidence:
    report_progress(f"Checking proxies for {attribute.name}")
    rows = np.flatnonzero(attribute.codes >= 0)[:MAX_ROW_COUNT]
    targets = _build_targets(attribute.select_rows(rows), context.cube.weights[rows])
    if not targets:
        return Evidence(has_enough_data=False)
    features = [feature.select_rows(rows) for feature in context.dataset.features]
    screen = PairScreen(features, targets[0].train_count)
    kind_alpha = alpha / len(targets) / _KIND_COUNT
    z_critical = get_critical_z(context.settings.alpha)
    confirmed: dict[tuple[str, ...], Proxy] = {}
    joint_proxies = []
    for target in targets:
        for candidate in _evaluate_candidates(features, target, screen):
            proxy = _build_proxy(candidate, features, attribute.name, target.label, z_critical)
            if proxy.kind == "all":
                joint_proxies.append(proxy)
            is_significant = proxy.p_value <= kind_alpha / candidate.test_count
            if is_significant and proxy.auc >= _get_min_auc(proxy, list(confirmed.values())):
                key = tuple(proxy.features)
                confirmed[key] = max(confirmed.get(key, proxy), proxy, key=_get_auc)
    proxies = sorted(confirmed.values(), key=_get_auc, reverse=True)
    recovery = []
    if best := max(joint_proxies, key=_get_auc, default=None):
        auc = IntervalEstimate(best.auc, best.interval)
        recovery.append(AttributeRecovery(best.attribute, best.group, auc))
    return Evidence([_build_finding(proxies)] if proxies else [], [*proxies, *recovery])


def _get_auc(proxy: Proxy) -> float:
    return proxy.auc


def _get_min_auc(proxy: Proxy, confirmed: list[Proxy]) -> float:
    """Return the AUC that `proxy` needs: a combination must improve on its best part."""
    part_aucs = proxy.alone
    if proxy.kind == "all":
        part_aucs = [part.auc for part in confirmed if part.kind != "all"]
    return max(MIN_AUC, max(part_aucs, default=0) + MIN_AUC_GAIN)


def _build_targets(attribute: Attribute, weights: FloatArray) -> list[MembershipTarget]:
    codes = attribute.codes
    groups = find_testable_groups(codes, MAX_GROUP_COUNT)
    if len(groups) == 2 and len(np.unique(codes)) == 2:
        groups = groups[1:]  # The two groups have the same AUC.
    targets = [
        MembershipTarget(attribute.labels[group], codes == group, weights, len(codes) // 2)
        for group in groups
    ]
    return [
        target
        for target in targets
        if target.train_minority_count and target.holdout_minority_count >= MIN_GROUP_SIZE
    ]


def _evaluate_candidates(
    features: list[Feature], target: MembershipTarget, screen: PairScreen
) -> Iterator[_Candidate]:
    """Evaluate each feature, then the best-screened pairs, then all features together."""
    bin_count = int(np.clip(np.sqrt(target.train_minority_count / 8), 4, 24))
    single_aucs = [
        evaluate_table_model(bin_feature(feature, bin_count, max_level_count=2_000), target)
        for feature in features
    ]
    for index, auc in enumerate(single_aucs):
        yield _Candidate("single", [index], auc, len(features))
    if len(features) == 1:
        return
    statistics, pairs = screen.rank_pairs(target.member_mask)
    pair_bin_count = max(bin_count // 2, 4)
    for pair in pairs:
        codes = [bin_feature(features[index], pair_bin_count, max_level_count=30) for index in pair]
        auc = evaluate_table_model(cross_bins(*codes), target)
        part_aucs = tuple(single_aucs[index].value for index in pair)
        yield _Candidate("pair", pair, auc, len(pairs), part_aucs)
    top_indices = np.argsort(-statistics)[:MAX_BOOSTED_FEATURE_COUNT].tolist()
    indices = sorted(set(top_indices).union(*pairs))
    auc = evaluate_boosted_model([features[index] for index in indices], target)
    yield _Candidate("all", indices, auc, test_count=1)


def _build_proxy(
    candidate: _Candidate, features: list[Feature], attribute: str, group: str, z_critical: float
) -> Proxy:
    auc = candidate.auc
    margin = z_critical * auc.standard_error
    return Proxy(
        attribute=attribute,
        features=[features[index].name for index in candidate.feature_indices],
        auc=auc.value,
        interval=(max(auc.value - margin, 0.0), min(auc.value + margin, 1.0)),
        p_value=auc.p_value,
        group=group,
        kind=candidate.kind,
        alone=list(candidate.single_aucs),
    )


def _build_finding(proxies: list[Proxy]) -> Finding:
    """Build an attribute's one finding from its `proxies`, which are by descending AUC."""
    best = proxies[0]
    named = [proxy for proxy in proxies if proxy.kind != "all"] or proxies
    return Finding(
        source="proxies",
        measure="proxy",
        severity=get_severity(
            exceeds_limit=best.auc >= AUC_LIMIT, exceeds_high_limit=best.auc >= HIGH_AUC_LIMIT
        ),
        attributes=[best.attribute],
        group=[best.group],
        columns=list(dict.fromkeys(name for proxy in named for name in proxy.features)),
        value=best.auc,
        interval=best.interval,
        p_value=best.p_value,
    )
