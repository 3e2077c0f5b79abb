//go:build compose

package compose

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/tests/harness"
)

const image = "controllerd"

func TestMain(m *testing.M) {
	if engine := os.Getenv("CONTROLLERD_TEST_ENGINE"); engine == "" || engine != os.Getenv("DOCKER_HOST") {
		fmt.Println("These tests remove containers and volumes, so they run only under scripts/with-engine: use make test-compose.")
		os.Exit(1)
	}
	if _, err := try("docker", "build", "--target", "prebuilt", "-t", image, "."); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	m.Run()
}

// try runs a program at the root of the checkout, and returns its output.
func try(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = "../..", &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, output, &complaints)
	}
	return strings.TrimSpace(string(output)), err
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := try(program, args...)
	harness.Check(t, err)
	return output
}

// startContainer runs the image until the test ends.
func startContainer(t *testing.T, args ...string) (id string) {
	t.Helper()
	id = run(t, "docker", append([]string{"run", "--detach"}, args...)...)
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := exec.Command("docker", "logs", "--tail=20", id).CombinedOutput()
			t.Logf("%s", logs)
		}
		run(t, "docker", "rm", "--force", "--volumes", id)
	})
	return id
}

func addressOf(t *testing.T, container string) string {
	t.Helper()
	return run(t, "docker", "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", container)
}

// awaitStatus waits until the node with an HTTP address is ready, and as wanted.
func awaitStatus(t *testing.T, address string, wanted func(adminapi.Status) bool) (status adminapi.Status) {
	t.Helper()
	harness.Eventually(t, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/v1/status", nil)
		harness.Check(t, err)
		req.Close = true
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		status = adminapi.Status{}
		if err := json.NewDecoder(resp.Body).Decode(&status); err != nil || status.Ready && wanted(status) {
			return err
		}
		return fmt.Errorf("%s shows %+v with %+v", address, status, status.Cluster)
	})
	return status
}
