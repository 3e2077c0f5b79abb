// Package gaps reads what a release of Kafka defines from its own jars, and names
// all that controllerd lacks. Its test has the build tag "kafka".
package gaps
