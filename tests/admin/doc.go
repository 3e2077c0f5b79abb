// Package admin tests the admin surface and its guards from outside, on
// controllers that run as child processes. Under the build tag "kafka" it does
// so with a stock broker and Kafka's own tools.
package admin
