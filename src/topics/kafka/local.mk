# The Kafka engine.
