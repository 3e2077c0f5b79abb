// Package kafka tests controllerd under stock Kafka brokers and tools. Its
// tests have the build tag kafka, and need Java and scripts/fetch-kafka.
package kafka
