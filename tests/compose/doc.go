// Package compose tests the image, docker-compose.yml and the Kubernetes
// manifest on a Docker engine, under the build tag compose. Run it with
// `make test-compose`, which starts an engine of its own.
package compose
