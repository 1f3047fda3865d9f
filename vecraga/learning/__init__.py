"""Machine learning on arrays: raga and singer classifiers, clustering, self-labelling rounds and scores."""
