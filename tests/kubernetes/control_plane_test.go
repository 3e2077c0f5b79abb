//go:build kubernetes

package kubernetes

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/tests/harness"
)

const kubeconfig = `apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
contexts: [{name: test, context: {cluster: test, user: test, namespace: kafka}}]
current-context: test
`

// controlPlane is etcd, an API server and the controllers that make pods. Its programs
// get no environment but their directory as a home, so they find no other cluster.
type controlPlane struct {
	t   *testing.T
	dir string
}

func startControlPlane(t *testing.T) controlPlane {
	c := controlPlane{t, t.TempDir()}
	etcd, peers, api, token := "http://"+c.freeAddress(), "http://"+c.freeAddress(), c.freeAddress(), rand.Text()
	host, port, err := net.SplitHostPort(api)
	harness.Check(t, err)
	config, key := c.write("kubeconfig", fmt.Sprintf(kubeconfig, api, token)), c.write("accounts.key", c.newKey())

	c.start("etcd", "--data-dir="+filepath.Join(c.dir, "etcd"), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	server := c.start("kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+c.dir,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--token-auth-file="+c.write("tokens", token+",admin,admin,system:masters\n"), "--authorization-mode=RBAC",
		"--service-account-issuer=test", "--service-account-key-file="+key, "--service-account-signing-key-file="+key)
	harness.Eventually(t, func(ctx context.Context) error {
		if !server.Running() {
			return harness.Fatal(server.Exited())
		}
		_, err := c.try(ctx, "get", "--raw=/readyz")
		return err
	})
	c.start("kube-controller-manager", "--kubeconfig="+config, "--secure-port=0", "--leader-elect=false",
		"--controllers=serviceaccount,statefulset,job")
	return c
}

func (c controlPlane) start(name string, args ...string) *child.Program {
	p := &child.Program{
		Name: name, Args: append([]string{name}, args...), Env: c.environment(), OnlyEnv: true, LogPath: filepath.Join(c.dir, name+".log"),
	}
	harness.Check(c.t, p.Start())
	c.t.Cleanup(func() {
		p.Kill()
		if c.t.Failed() {
			c.t.Logf("the output of %s ends:\n%s", name, p.LogTail(10))
		}
	})
	return p
}

func (c controlPlane) environment() []string {
	return []string{"HOME=" + c.dir, "KUBECONFIG=" + filepath.Join(c.dir, "kubeconfig")}
}

// try runs kubectl, for which a warning is a failure.
func (c controlPlane) try(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "kubectl", append([]string{"--warnings-as-errors"}, args...)...)
	command.Env = c.environment()
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func (c controlPlane) kubectl(args ...string) string {
	c.t.Helper()
	output, err := c.try(harness.Context(c.t), args...)
	harness.Check(c.t, err)
	return output
}

func (c controlPlane) freeAddress() string {
	address, err := harness.FreeAddress()
	harness.Check(c.t, err)
	return address
}

func (c controlPlane) write(name, content string) (path string) {
	path = filepath.Join(c.dir, name)
	harness.Check(c.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (c controlPlane) newKey() string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(c.t, err)
	encoded, err := x509.MarshalECPrivateKey(key)
	harness.Check(c.t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}))
}
