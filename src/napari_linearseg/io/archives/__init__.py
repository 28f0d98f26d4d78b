"""Our own files: models, banks and projects."""
