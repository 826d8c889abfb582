"""From flags to a plan, and from the plan to summaries, scores and results."""
