"""The verbs of the library. Each joins a problem, an oracle, a learner and a backend."""
