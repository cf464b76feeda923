"""The loop that runs a study: budget, retries and stopping. It knows nothing of Ray."""
