"""Finding mentions: an encoder scores each token, and a head turns the scores into spans."""
