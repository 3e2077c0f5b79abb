// Package kubernetes applies the manifests to a real control plane on loopback,
// under the build tag kubernetes. It has no kubelet, so pods are admitted and
// never run. Run it with `make test-kubernetes`.
package kubernetes
