"""What answers someone who is painting: retraining, suggestions and views of a model."""
