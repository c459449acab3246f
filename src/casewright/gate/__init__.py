"""The decision between two arms: KEEP, REVERT, OVERFIT or INCONCLUSIVE.

Read it in this order. Only `stored` touches runs, and docs/reference/statistics.md gives the error rates.

- `evidence`: what the scores of one split show, and the verdict that callers get.
- `loop`: look at train until it decides, and at test only after a win. It follows a policy, and gives facts.
- `comparison`: the policy for two finished runs.
- `tuning`: the policy for a series of edits, which adds trials in stages.
- `wording`: the sentences for those facts.
- `classic`: Prompt Rail's rule, which makes no allowance for noise and needs no loop.
- `stored`: scores from stored runs, and the refusal of runs from which no verdict can come.
"""
