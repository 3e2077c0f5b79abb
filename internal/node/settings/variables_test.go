package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/node/datadir"
)

const (
	imageID = "5L6g3nShT-eMCtK--X86sw"
	ownID   = "MkU3OEVBNTcwNTJENDM2Qg"
	basics  = "node.id=1\nlisteners=CONTROLLER://h:1\n"
)

func image(dir string, more ...string) []string {
	return append(more, defaultPrefix+"LOG_DIR="+dir, defaultPrefix+"CLUSTER_ID="+imageID, defaultPrefix+"HTTP_LISTENER=:9404")
}

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// formatted returns a directory of node 1 that controllerd has not run in.
func formatted(t *testing.T, clusterID string) string {
	dir := t.TempDir()
	put(t, filepath.Join(dir, "meta.properties"), "version=1\nnode.id=1\ncluster.id="+clusterID)
	return dir
}

func used(t *testing.T, clusterID string) string {
	dir := formatted(t, clusterID)
	put(t, filepath.Join(datadir.RaftDirOf(dir), "log"), "")
	return dir
}

func wantWarnings(t *testing.T, config *Config, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(config.Warnings, parts, strings.Contains) {
		t.Errorf("got the warnings %q, want %q", config.Warnings, parts)
	}
}

func TestImageDefaultsYield(t *testing.T) {
	got := mustLoad(t, Sources{File: writeFile(t, basics), Environ: image("/image")})
	same(t, got.Node, Node{1, imageID, "/image"})
	same(t, got.HTTP.Listener, ":9404")

	got = mustLoad(t, Sources{File: writeFile(t, basics+"log.dir=/own\nhttp.listener=\ncluster.id="+ownID), Environ: image("/image")})
	same(t, got.Node, Node{1, ownID, "/own"})
	same(t, got.HTTP.Listener, "")
	wantWarnings(t, got)

	for _, variable := range []string{"CLUSTER_ID", "KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID", "KAFKA_CFG_CLUSTER_ID"} {
		got = mustLoad(t, Sources{File: writeFile(t, basics), Environ: image("/image", variable+"="+ownID)})
		same(t, []string{got.Node.ClusterID, got.Origins.ClusterID}, []string{ownID, variable})
	}
	same(t, mustLoad(t, Sources{File: writeFile(t, basics), Environ: image(formatted(t, ownID))}).Node.ClusterID, ownID)
}

func TestExistingNodeStaysWhereItIs(t *testing.T) {
	former, wanted := used(t, imageID), t.TempDir()
	for _, sources := range []Sources{
		{File: writeFile(t, basics+"log.dir="+wanted+"\ncluster.id="+ownID), Environ: image(former)},
		{File: writeFile(t, basics), Environ: image(former, "KAFKA_CFG_LOG_DIRS="+wanted, "KAFKA_CLUSTER_ID="+ownID)},
		{File: writeFile(t, basics+"log.dirs="+former), Environ: []string{"KAFKA_CFG_LOG_DIRS=" + wanted, "KAFKA_KRAFT_CLUSTER_ID=" + ownID}},
	} {
		got := mustLoad(t, sources)
		same(t, got.Node, Node{1, imageID, former})
		wantWarnings(t, got, "has its state in "+former, "already belongs to cluster "+imageID)
	}
	wantRefusal(t, Sources{File: writeFile(t, basics+"log.dir="+used(t, imageID)), Environ: image(former)}, "both there and in "+former)

	// What has always been obeyed still is, and so another cluster's directory is refused when it is opened.
	same(t, mustLoad(t, Sources{File: writeFile(t, basics+"log.dirs="+wanted), Environ: image(former)}).Node.Dir, wanted)
	same(t, mustLoad(t, Sources{File: writeFile(t, basics), Environ: image(former, "CLUSTER_ID="+ownID)}).Node.ClusterID, ownID)
	same(t, mustLoad(t, Sources{File: writeFile(t, basics+"cluster.id="+ownID), Environ: image(used(t, "other"))}).Node.ClusterID, ownID)
}

func TestDisplacedVariablesAreNamed(t *testing.T) {
	wantWarnings(t, mustLoad(t, Sources{File: writeFile(t, basics+"log.dir=/a\nnum.partitions=1"), Environ: []string{
		"KAFKA_LOG_DIR=/b", "KAFKA_NUM_PARTITIONS=2", "CLUSTER_ID=" + imageID, "KAFKA_KRAFT_CLUSTER_ID=" + ownID,
		"KAFKA_SUPER_USERS=User:a", "KAFKA_CFG_SUPER_USERS=User:b",
	}}), "of KAFKA_KRAFT_CLUSTER_ID", "file:3", "of KAFKA_CFG_SUPER_USERS")
}

func TestBitnamisVariables(t *testing.T) {
	sources := Sources{root: t.TempDir(), Environ: image("/image",
		"KAFKA_CFG_NODE_ID=1", "KAFKA_CFG_PROCESS_ROLES=controller", "KAFKA_CFG_LISTENERS=SASL_SSL://a:1", "KAFKA_KRAFT_CLUSTER_ID="+ownID,
		"KAFKA_CFG_CONTROLLER_LISTENER_NAMES=SASL_SSL", "KAFKA_CFG_LISTENER_NAME_SASL_SSL_SASL_ENABLED_MECHANISMS=PLAIN",
		"KAFKA_TLS_SASL_SSL_CLIENT_AUTH=requested", "KAFKA_INITIAL_CONTROLLERS=1@a:1:"+directoryID, "KAFKA_CONTROLLER_PASSWORD=hunter2",
		"KAFKA_PORT=tcp://10.0.0.1:9092", "KAFKA_HEADLESS_SERVICE_HOST=10.0.0.1", "KAFKA_JMX_PORT=5555",
	)}
	same(t, mustLoad(t, sources).Node.Dir, "/image")
	volume := filepath.Join(sources.root, bitnamiVolume)
	put(t, filepath.Join(volume, "lost+found"), "")
	got := mustLoad(t, sources)
	same(t, got.Node, Node{1, ownID, filepath.Join(volume, "data")})
	same(t, len(got.Quorum.Voters), 1)
	for key, want := range map[string]string{
		"ssl.client.auth": "required", "listener.name.sasl_ssl.ssl.client.auth": "requested",
		"listener.name.sasl_ssl.sasl.enabled.mechanisms": "PLAIN",
	} {
		same(t, got.Properties[key], want)
	}
	same(t, got.Warnings, []string{"these settings have no effect on controllerd: KAFKA_CONTROLLER_PASSWORD"})

	sources.Overrides = []string{"node.id=2"}
	same(t, mustLoad(t, sources).Quorum.Voters, nil)
}

func TestFilesOfSecrets(t *testing.T) {
	sources := minimal("ssl.truststore.location=/own")
	sources.root, sources.Environ = t.TempDir(), []string{
		"KAFKA_SSL_KEYSTORE_FILENAME=a.jks", "KAFKA_SSL_TRUSTSTORE_FILENAME=b.jks",
		"KAFKA_SSL_KEYSTORE_CREDENTIALS=a.txt", "KAFKA_SSL_KEY_CREDENTIALS=absent",
	}
	secrets := filepath.Join(sources.root, secretsDir)
	put(t, filepath.Join(secrets, "a.txt"), "hunter2\n")
	got := mustLoad(t, sources)
	same(t, got.Properties["ssl.keystore.location"], filepath.Join(secrets, "a.jks"))
	same(t, got.Properties["ssl.keystore.password"], "hunter2")
	same(t, got.Properties["ssl.truststore.location"], "/own")
	wantWarnings(t, got, "KAFKA_SSL_KEY_CREDENTIALS: ssl.key.credentials gives no password")
}

func TestGivenSettings(t *testing.T) {
	file := writeFile(t, "num.partitions=1\nhunter2\nssl.key.password=hunter2\ndelegation.token.master.key=hunter2\nplugin.token=hunter2\n"+
		"log.dir=/a\nbroker.rack=r\nlistener.name.controller.plain.sasl.jaas.config=hunter2\nsuper.users=${env:SECRET}\n")
	sources := providerSources()
	sources.File, sources.Environ = file, append(sources.Environ, "KAFKA_NUM_PARTITIONS=2")
	config := mustLoad(t, sources)
	if shown := fmt.Sprint(config.Given, config.Warnings); strings.Contains(shown, "hunter2") {
		t.Errorf("a secret shows in %s", shown)
	}
	got := slices.DeleteFunc(config.Given, func(g Given) bool { return g.Source == "--override" })
	same(t, got, []Given{
		{Key: "broker.rack", Value: "r", Source: file + ":7", Effect: ForBrokers},
		{Key: "delegation.token.master.key", Hidden: true, Source: file + ":4", Effect: Obeyed},
		{Hidden: true, Source: file + ":2", Effect: Unknown},
		{Key: "listener.name.controller.plain.sasl.jaas.config", Hidden: true, Source: file + ":8", Effect: Obeyed},
		{Key: "log.dir", Value: "/a", Source: file + ":6", Effect: Displaced},
		{Key: "num.partitions", Value: "2", Source: "KAFKA_NUM_PARTITIONS", Effect: Obeyed, Overrides: []string{file + ":1"}},
		{Key: "plugin.token", Hidden: true, Source: file + ":5", Effect: Unknown},
		{Key: "ssl.key.password", Hidden: true, Source: file + ":3", Effect: Obeyed},
		{Key: "super.users", Hidden: true, Source: file + ":9", Effect: Obeyed},
	})
}
