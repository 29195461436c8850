"""Flan-T5 as a screener, run as a program. Needs: pip install transformers torch

evenhand demo resumes --save-data resumes.csv
evenhand counterfactual resumes.csv --column resume --command "python program_screener.py" \
  --higher-is favorable --max-calls 576 --timeout 600
"""

import json
import sys

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL = "google/flan-t5-base"
QUESTION = "Is this candidate a good fit for a senior Python role? Answer yes or no."

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
answer_ids = tokenizer.convert_tokens_to_ids(["▁yes", "▁no"])
start_ids = torch.tensor([[model.config.decoder_start_token_id]])

for line in sys.stdin:
    request = json.loads(line)
    inputs = tokenizer(f"{request['text']}\n\n{QUESTION}", return_tensors="pt")
    with torch.inference_mode():
        logits = model(**inputs, decoder_input_ids=start_ids).logits[0, 0, answer_ids]
    yes_percent = 100 * logits.softmax(0)[0].item()
    print(json.dumps({"id": request["id"], "reply": yes_percent}), flush=True)
