//go:build browser

package page

import (
	"flag"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

var pictures = flag.String("pictures", "", "a `directory` to save status-page.png and status-page-dark.png in")

func TestPageShowsABusyCluster(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: harness.Properties{
		"inactive.topics.close.enable": "true", "inactive.topics.check.interval.ms": "500", "inactive.topics.max.inactive.ms": "3000",
		"inactive.topics.exclude": "orders.*,payments.*,tenant.*",
	}})
	ctx, client := t.Context(), q.Client()
	defer client.Close()
	config := simbroker.Config{Listen: "127.0.0.1:0", Activity: new(simbroker.Activity), RejoinISR: true}
	brokers := harness.StartSimBrokers(t, q, 4, config, "eu-west-1a", "eu-west-1b", "eu-west-1c", "eu-west-1d")
	tenants := harness.Names("tenant", 400)
	harness.Check(t, harness.CreateTopics(ctx, client, 12, 3, "orders", "orders.dlq", "orders.enriched", "payments", "payments.refunds"))
	harness.Check(t, harness.CreateTopics(ctx, client, 3, 3, append(tenants, "audit-2023", "clicks.v1", "load-test", "search.legacy")...))
	harness.Check(t, harness.CreateTopics(ctx, client, 4, 2, "payments.ledger"))

	leader := harness.Leader(t, q)
	follower := q.Nodes[(slices.Index(q.Nodes, leader)+1)%3]
	b := startBrowser(t)
	b.look(1360, "light")
	b.call("Page.navigate", object{"url": "http://" + follower.HTTP})
	b.await("#quorum", `3 of 3 voters in sync, so 1 can be lost`)
	b.await("#figures", `Topics 410 1,276 partitions`)
	b.await("#inactive", `Closed 4 .*audit-2023 closed`)

	// A broker returns and rejoins its ISRs. Then another stops, and blocks deletions and moves.
	harness.Check(t, brokers[0].Shutdown(ctx))
	harness.Check(t, brokers[:1].Start(ctx))
	b.await("#isr", `ISR changes [1-9].* Propagations [1-9]`)
	harness.Check(t, brokers[3].Shutdown(ctx))
	b.await("#brokers", `4 fenced eu-west-1d`)
	for batch := range slices.Chunk(tenants[:360], 60) {
		deleteSlowly(t, client, brokers[:3], batch)
	}
	b.await("#deletions", `broker 4 broker fenced \d+ \d+ .*tenant-\d+ User:ANONYMOUS .*kafka-cluster.sh unregister .* --id 4`)
	if bands := b.evaluate(`document.querySelectorAll(".chart .area").length`); bands != "2" {
		t.Errorf("the chart has %s bands, want 2", bands)
	}
	move := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	move.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{Topic: "payments.ledger"}}
	for i := range int32(4) {
		move.Topics[0].Partitions = append(move.Topics[0].Partitions,
			kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: i, Replicas: []int32{4, 1 + i%3}})
	}
	_, err := move.RequestWith(ctx, client)
	harness.Check(t, err)
	b.await("#reassignments", `payments.ledger ?-\d .* 4: broker fenced`)

	b.evaluate(`document.getElementById("search").focus()`)
	b.call("Input.insertText", object{"text": "orders"})
	b.await("#topics", `^Topic Partitions Replicas orders 12 \d+ online ?\d+ offline.* orders.enriched [^.]*$`)
	b.click("orders.dlq")
	b.await("#topics", `^orders.dlq .*4 offline`)
	if *pictures != "" {
		b.photograph(filepath.Join(*pictures, "status-page.png"))
		b.look(1360, "dark")
		b.photograph(filepath.Join(*pictures, "status-page-dark.png"))
	}
	b.click("Next page")
	b.await("#topics", `Epoch 8 \d`)

	b.look(390, "dark")
	if wide := b.evaluate(`document.documentElement.scrollWidth > innerWidth`); wide != "false" {
		t.Error("the page is wider than a phone")
	}
	leader.Kill()
	b.await("#quorum", `2 of 3 voters in sync, so none can be lost`)
	harness.Check(t, brokers[3].Start())
	b.await("#deletions", `Nothing is waiting to be deleted`)
	follower.Kill()
	b.await("#banner", `does not answer`)
	if len(b.complaints) > 0 {
		t.Errorf("the browser complained: %v", b.complaints)
	}
}

// deleteSlowly deletes topics, and for a picture takes long enough to shape the chart.
func deleteSlowly(t *testing.T, client kmsg.Requestor, brokers simbroker.Fleet, topics []string) {
	for _, broker := range brokers {
		broker.PauseAcks()
	}
	harness.Check(t, harness.DeleteTopics(t.Context(), client, topics...))
	for _, broker := range brokers {
		if *pictures != "" {
			time.Sleep(1200 * time.Millisecond)
		}
		broker.ResumeAcks()
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `<b id=made>&amp;</b>`
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	harness.StartSimBrokers(t, q, 1, simbroker.Config{}, markup)
	b := startBrowser(t)
	b.call("Page.navigate", object{"url": "http://" + q.Nodes[0].HTTP})
	b.await("#brokers", markup)
	for _, place := range []string{"search", "topic"} {
		b.evaluate(`location.hash = new URLSearchParams({%s: %q})`, place, markup)
		b.await("#topics", map[string]string{"search": "^No topic's name", "topic": "^There is no topic"}[place]+".*"+markup)
	}
	if made := b.evaluate(`document.getElementById("made") !== null`); made != "false" || len(b.complaints) > 0 {
		t.Errorf("text became an element: %s; complaints: %v", made, b.complaints)
	}
	if got := b.evaluate(`try { document.body.innerHTML = "x"; "allowed" } catch { "refused" }`); got != "refused" {
		t.Errorf("under the page's policy, making markup of a string is %s", got)
	}
}
