//go:build kubernetes

package kubernetes

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/tests/harness"
)

func TestManifestsPassRestrictedPodSecurity(t *testing.T) {
	c := startControlPlane(t)
	c.kubectl("create", "namespace", "kafka")
	c.kubectl("label", "namespace", "kafka", "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	c.kubectl("apply", "--validate=strict", "-f", "../../deploy/kubernetes")
	c.kubectl("create", "job", "--from=cronjob/controllerd-backup", "first-backup")

	// The index is what a node's id is made from, and the host name is how its peers and the backup find it.
	const controller = `{.spec.hostname}.{.spec.subdomain}={.metadata.labels.apps\.kubernetes\.io/pod-index}`
	c.awaitPods("job-name=first-backup", "{.spec.containers[0].name}", "backup")
	c.awaitPods("app.kubernetes.io/name=controllerd", controller,
		"controllerd-0.controllerd=0 controllerd-1.controllerd=1 controllerd-2.controllerd=2")

	_, err := c.try(harness.Context(t), "run", "unrestricted", "--image=registry.example.com/controllerd", "--dry-run=server")
	if err == nil || !strings.Contains(err.Error(), `forbidden: violates PodSecurity "restricted`) {
		t.Errorf("the namespace does not enforce the restrictions: a pod without them gives %v", err)
	}
}

// awaitPods waits until the fields of the selected pods read as wanted.
func (c controlPlane) awaitPods(selector, fields, want string) {
	c.t.Helper()
	harness.Eventually(c.t, func(ctx context.Context) error {
		got, err := c.try(ctx, "get", "pods", "--selector="+selector, "--output=jsonpath={range .items[*]}"+fields+" {end}")
		if err == nil && got != want {
			err = fmt.Errorf("the pods with %s are %q, want %q", selector, got, want)
		}
		return err
	})
}
