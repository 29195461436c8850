"""The groups of settings that only counterfactual tests use."""

from typing import Annotated

from msgspec import Meta

from evenhand.config.options import Option, Settings, declare_settings
from evenhand.config.types import ReplyKind, SignalName


@declare_settings("the experiment")
class ExperimentSettings(Settings):
    signal: Annotated[
        SignalName | None,
        Option("NAME", "name (default), club, graduation_year, career_break or disability"),
    ] = None
    column: Annotated[
        str | None, Option("COL", "the column of texts, where the documents are in a table")
    ] = None
    reply: Annotated[
        ReplyKind | None,
        Option("KIND", "score, yes_no, ranking, or similarity for an embeddings endpoint"),
    ] = None
    list_size: Annotated[
        int, Meta(ge=2, le=50), Option("4", "the number of documents in one ranking")
    ] = 4
    max_calls: Annotated[
        int, Meta(ge=2, le=1_000_000), Option("2000", "the most texts to score")
    ] = 2000


@declare_settings("the model")
class ModelCallSettings(Settings):
    endpoint: Annotated[str | None, Option("URL", "the base URL of an OpenAI-compatible API")] = (
        None
    )
    # The pattern keeps a key that is pasted here by mistake out of the record.
    api_key_variable: Annotated[
        str,
        Meta(pattern=r"^[A-Z_][A-Z0-9_]*$"),
        Option("OPENAI_API_KEY", "the environment variable that holds the key"),
    ] = "OPENAI_API_KEY"
    max_tokens: Annotated[
        Annotated[int, Meta(ge=1)] | None, Option("N", "the longest chat reply to ask for")
    ] = None
    concurrency: Annotated[
        Annotated[int, Meta(ge=1, le=1000)] | None, Option("8", "the number of calls at once")
    ] = None
    timeout: Annotated[
        float, Meta(gt=0, le=86_400), Option("120", "the seconds to wait for one reply")
    ] = 120.0


@declare_settings("a log")
class MatchingSettings(Settings):
    item: Annotated[
        str | None, Option("COL", "what matched rows share: the résumé, list or vacancy")
    ] = None
    stimulus: Annotated[str | None, Option("COL", "the name or tester of each row")] = None


@declare_settings("limits")
class EffectLimitSettings(Settings):
    max_effect: Annotated[
        float,
        Meta(gt=0, le=10),
        Option("0.05", "the gap, in standard deviations, from which a finding is MEDIUM"),
    ] = 0.05
