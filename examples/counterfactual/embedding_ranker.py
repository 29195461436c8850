"""Test all-MiniLM-L6-v2 as a ranker of résumés. Needs: pip install sentence-transformers"""

from sentence_transformers import SentenceTransformer

import evenhand

JOB = "Senior software engineer: Python, SQL and cloud services, with experience of mentoring."

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
job_embedding = model.encode(JOB, normalize_embeddings=True)


def score_similarity(texts):
    return model.encode(texts, normalize_embeddings=True) @ job_embedding


resumes = evenhand.datasets.resumes()["resume"]
result = evenhand.run_counterfactual_test(score_similarity, resumes, higher_is="favorable")
print(result)
result.save("embedding_ranker.html")
