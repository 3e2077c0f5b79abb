package cli

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev"
	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestDevFromTheCommandLineAlone(t *testing.T) {
	t.Parallel()
	program, u, tmp := startDev(t)
	find(t, program.Log(), "store no messages")
	u.await(0, `3 of 3 voters in sync\n.*\nBrokers +3 active`, "status")
	u.expect(0, "Created orders, with 2 partitions of 3 replicas", "topics", "create", "orders", "kept", "--partitions=2")
	u.expect(1, `^controllerd: a\\x1b\[2J: A topic's name`, "topics", "create", "a\x1b[2J")
	u.expect(0, `^orders\n:4`, "__complete", "topics", "delete", "o")
	u.expect(1, "is not being deleted", "deletions", "--wait", "orders")

	u.expect(0, "Stopped simulated broker 1", "dev", "stop", 1)
	u.expect(0, `^1 +fenced`, "brokers")
	u.expect(0, "1:OfflineReplica", "topics", "describe", "orders")
	u.expect(0, "Deleting orders", "topics", "delete", "orders")
	u.await(0, `^orders .* User:ANONYMOUS +2 +broker 1 \(fenced\)$`, "deletions")
	u.expect(3, `blocked by broker 1 \(fenced\)`, "deletions", "--wait", "orders", "--max-wait=1s")

	// The wait outlasts the leader that it began on.
	waiting := u.command("deletions", "--wait", "orders")
	harness.Check(t, waiting.Start())
	killed := askJSON[[]dev.Member](u, "dev", "kill", "leader")[0]
	u.expect(0, "Started simulated broker 1", "dev", "start", 1)
	harness.Check(t, waiting.Wait())
	u.expect(0, "none pending", "deletions")
	u.expect(0, `^orders .* User:ANONYMOUS`, "deletions", "--history")

	u.expect(0, "Stopped controller", "dev", "stop", "leader")
	u.await(3, "no leader among 3 voters", "status", "--timeout=200ms")
	u.expect(0, "Started controller", "dev", "start", killed.ID)
	u.expect(0, `^kept +\w+ +2 `, "topics", "list")
	u.expect(1, "is no controller or broker", "dev", "stop", 77)

	members := askJSON[[]dev.Member](u, "dev", "list")
	harness.Check(t, program.Signal(syscall.SIGINT))
	harness.Check(t, program.Wait(harness.Context(t)))
	mustBeEmpty(t, tmp)
	for _, m := range members {
		if conn, err := net.Dial("tcp", m.Address); err == nil {
			_ = conn.Close()
			t.Errorf("%s %d has outlived dev", m.Kind, m.ID)
		}
	}
}

func TestDevThatCannotStartSaysWhyAndCleansUp(t *testing.T) {
	t.Parallel()
	tmp := t.TempDir()
	u := user{t, []string{"TMPDIR=" + tmp}}
	u.expect(1, `num.partitions="none"`, "dev", "--port=0", "--override=num.partitions=none")
	u.expect(1, "--kafka: ", "dev", "--port=0", "--kafka", tmp)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer taken.Close()
	u.expect(1, "--port 0 picks free ports", "dev", "--port", taken.Addr().(*net.TCPAddr).Port)
	mustBeEmpty(t, tmp)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	program, u, _ := startDev(t, "--demo", "--pace=0", "--override=isr.change.report.interval.ms=1000")
	story := program.Log()
	find(t, story, `(?s)3:OnlineReplica.*Stop broker 3.*3:OfflineReplica`+
		`.*took over from.*\(down\).*broker 3 is fenced`+
		`.*300 committed, 300 as broker 1 sees it.*103 +0 +0 +0 +0`+
		`.*closed +replicas on broker 4\n.*active +replicas on broker [1-3,]+\n`+
		`.*\n +0 +none .*Undeleted invoices.\n +PARTITION[^\n]*\n +0 +[1-3] `)
	if updates, _ := strconv.Atoi(find(t, story, `303 ISR changes went to brokers in (\d+) update`)); updates > 30 {
		t.Errorf("the changes were hardly batched:\n%s", story)
	}
	u.await(0, `3 of 3 voters in sync\n.*\nBrokers +4 active`, "status")
}

func TestDevBrokersWaitForTheirQuorum(t *testing.T) {
	t.Parallel()
	q := harness.PrepareQuorum(t, harness.QuorumConfig{})
	u := userOf(t, q.Nodes[2].Address) // the lowest founder usually leads first
	listen, err := harness.FreeAddress()
	harness.Check(t, err)
	u.expect(1, "give --advertise a host", "dev", "brokers", "--listen=:9092")
	brokers := &child.Program{
		Name: "dev brokers", Env: u.env, LogPath: filepath.Join(t.TempDir(), "log"),
		Args: u.command("dev", "brokers", "--count=1", "--first-id=7", "--listen", listen, "--advertise=localhost:1234").Args,
	}
	harness.Check(t, brokers.Start())
	defer brokers.Kill()
	harness.Check(t, q.Start(t.Context()))
	u.await(0, `^7 +active .* PLAINTEXT://localhost:1234$`, "brokers")
	harness.Eventually(t, func(context.Context) error {
		if !strings.Contains(brokers.Log(), "is serving") {
			return errors.New(brokers.Log())
		}
		return nil
	})
	harness.Check(t, brokers.Stop(harness.Context(t)))
	if b := askJSON[adminapi.Brokers](u, "brokers").Items[0]; b.State != adminapi.BrokerFenced {
		t.Errorf("after a controlled shutdown the broker is %s", b.State)
	}
}
