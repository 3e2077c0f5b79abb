//go:build browser

package page

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

const (
	longName = "prod.payments.transactions.authorized.by.the.issuing.bank.and.settled.v"
	markup   = `<b id=made>&amp;</b>`
)

// incident is one cluster that goes from health to ruin, with the page of a follower open.
type incident struct {
	browsers
	quorum  *harness.Quorum
	node    *harness.Node
	client  kmsg.Requestor
	brokers simbroker.Fleet
	tenants []string
}

func TestThePageGuidesAnOperatorThroughAnIncident(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: harness.Properties{
		"inactive.topics.delete.enable": "true", "inactive.topics.check.interval.ms": "500", "inactive.topics.max.inactive.ms": "1000",
		"inactive.topics.exclude": "orders.*,prod.*,tenant.*", "delete.topic.protected.patterns": "prod.*",
		"inactive.topics.delete.notice.ms": "3600000",
	}})
	ctx, client := t.Context(), q.Client()
	defer client.Close()
	config := simbroker.Config{Listen: "127.0.0.1:0", Activity: new(simbroker.Activity), RejoinISR: true}
	i := incident{
		quorum: q, client: client, tenants: harness.Names("tenant", 400),
		brokers: harness.StartSimBrokers(t, q, 4, config, "eu-west-1a", "eu-west-1b", "eu-west-1c", "eu-west-1d"),
	}
	harness.Check(t, harness.CreateTopics(ctx, client, 60, 3, "orders", "orders.dlq", longName+"1", longName+"2"))
	harness.Check(t, harness.CreateTopics(ctx, client, 3, 3, append(i.tenants, "zz-load-test")...))
	i.node = q.Nodes[(slices.Index(q.Nodes, harness.Leader(t, q))+1)%3]
	i.browsers = startBrowsers(t)
	i.open("http://" + i.node.HTTP)

	i.allIsWell()
	i.listsArePaged()
	i.aBrokerStops()
	i.deletionsAreBlocked()
	i.aDrainIsHeldUp()
	i.textStaysText()
	i.everyBrokerStops()
	i.theQuorumIsLost()
}

func (i incident) run(args ...string) {
	i.t.Helper()
	harness.Answer(i.t, "", append(args, "-b", i.node.Address), 0)
}

func (i incident) allIsWell() {
	i.await("#headline", `^Nothing is wrong`)
	i.await("#identity", `Format 2`)
	i.await("#view", `Topics 405 1,443 partitions .*3 of 3 voters in sync, so 1 can be lost`)
	i.follow("#tabs", "Idle topics")
	i.await("tbody", `^zz-load-test deleted in .* controllerd topics protect zz-load-test User:ANONYMOUS .* orders exempt \w`)
	i.inspect("idle")
	i.search("DLQ")
	i.await("tbody", `^orders.dlq exempt`)
	i.run("topics", "protect", "zz-load-test")
}

func (i incident) listsArePaged() {
	i.follow("#tabs", "Topics")
	i.await("#view", longName+`1 .*`+longName+`2 .*Page 1 of 17`)
	i.inspect("topics")
	i.follow(".pager", "Next")
	i.await(".pager", `Page 2 of 17`)
	for _, tab := range i.tabs {
		tab.enter() // the focus has stayed
	}
	i.await(".pager", `Page 3 of 17`)
	i.follow(".pager", "Previous")
	i.await(".pager", `Page 2 of 17`)

	i.search("SETTLED")
	i.await("tbody", `^prod\S+1 60 in sync ?protected prod\S+2 60 in sync ?protected ?$`)
	i.follow("tbody", longName+"2")
	i.await("#view", `^prod\S+2 .*cannot be deleted, because its name matches prod.* Page 1 of 3`)
	i.expect(`document.activeElement.id + scrollY`, `^view0$`)

	doomed := harness.Names("tenant-doomed", 30)
	harness.Check(i.t, harness.CreateTopics(i.t.Context(), i.client, 1, 1, doomed...))
	i.visit("view=topics&search=doomed")
	i.await("tbody", `^tenant-doomed`)
	i.follow(".pager", "Next")
	i.await(".pager", `Page 2 of 2`)
	harness.Check(i.t, harness.DeleteTopics(i.t.Context(), i.client, doomed...))
	i.await(".list", `^Nothing is left on this page.* Previous`)
	i.visit("view=completed&search=doomed-7")
	i.await("tbody", `^tenant-doomed-7 User:ANONYMOUS`)
}

func (i incident) aBrokerStops() {
	harness.Check(i.t, i.brokers[0].Shutdown(i.t.Context()))
	harness.Check(i.t, i.brokers[:1].Start(i.t.Context()))
	i.await("#headline", `^Nothing is wrong`)
	harness.Check(i.t, i.brokers[3].Shutdown(i.t.Context()))
	i.visit("view=topics")
	i.await("#headline", `^Broker 4 is fenced: start it`)
	i.await(".pager", `Page 1 of`)
	i.expect(`scrollTo(0, 1e6), scrollY > 0 && document.getElementById("banner").getBoundingClientRect().top`, `^0$`)
	i.follow("#headline", "Show")
	i.await("tbody", `^4 fenced eu-west-1d`)
	i.inspect("brokers")
	i.follow("tbody", "4")
	i.await("#view", `^History broker 4 .* fenced broker 4`)
	i.inspect("history")
	i.expect(`[...document.links].find((a) => /^All \d/.test(a.innerText))?.click(), document.querySelector(".pager")?.innerText`, `Page 1 of`)
	i.await("#view", `Cause: .* Time Change`)
}

func (i incident) deletionsAreBlocked() {
	i.visit("view=overview")
	for batch := range slices.Chunk(i.tenants[:360], 60) {
		i.deleteSlowly(batch)
	}
	grace := kmsg.NewPtrIncrementalAlterConfigsRequest()
	grace.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "orders.dlq",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "delete.topic.grace.ms", Value: new("86400000")}},
	}}
	_, err := grace.RequestWith(i.t.Context(), i.client)
	harness.Check(i.t, err)
	harness.Check(i.t, harness.DeleteTopics(i.t.Context(), i.client, "orders.dlq"))
	i.await("#view", `\d+ deletions are blocked by broker 4.* 1 deleted topic can still be undeleted.* ISR changes [1-9]`)
	i.expect(`document.querySelectorAll(".chart .area").length`, `^2$`)
	i.inspect("overview")

	i.follow("#tabs", "Deletions")
	i.await("#view", `4 broker fenced \d+ \d+ .* unregister .*--id 4 .* Age orders.dlq deleted, and can be undeleted for 2\d h `+
		`controllerd topics undelete orders.dlq .* tenant-\d+ 4: broker fenced User:ANONYMOUS .* Page 1 of 1\d`)
	i.inspect("deletions")
	i.search("tenant-35")
	i.await(".list tbody", `^(tenant-35\d? 4: [^-]*)+$`)
}

// deleteSlowly deletes topics, and for a picture takes long enough to shape the chart.
func (i incident) deleteSlowly(topics []string) {
	for _, broker := range i.brokers[:3] {
		broker.PauseAcks()
	}
	harness.Check(i.t, harness.DeleteTopics(i.t.Context(), i.client, topics...))
	for _, broker := range i.brokers[:3] {
		if *pictures != "" {
			time.Sleep(1200 * time.Millisecond)
		}
		broker.ResumeAcks()
	}
}

func (i incident) aDrainIsHeldUp() {
	move := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	move.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{
		Topic: "orders", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: 0, Replicas: []int32{4}}},
	}}
	_, err := move.RequestWith(i.t.Context(), i.client)
	harness.Check(i.t, err)
	i.run("brokers", "drain", "4", "--yes", "--max-moves", "200")
	i.follow("#tabs", "Reassignments")
	i.await("#view", `running .* Replicas left .* orders.dlq deletion queued .*reassignments cancel .* orders ?-0 .* 4: broker fenced`)
	i.inspect("reassignments")
	i.run("reassignments", "cancel")
	i.await("#view h2", `cancelled`)
}

func (i incident) textStaysText() {
	stranger, err := simbroker.NewFleet(1, i.quorum.SimConfig(simbroker.Config{ID: 9}), markup)
	harness.Check(i.t, err)
	defer stranger.Kill()
	harness.Check(i.t, stranger.Start(i.t.Context()))
	i.visit("view=brokers")
	i.await("#view", markup)
	i.visit("topic=%3Cb+id%3Dmade%3E%26amp;%3C/b%3E")
	i.await("#view", `There is no topic "`+markup)
	i.expect(`document.getElementById("made") === null`, `true`)

	i.visit("view=brokers&state=lagging")
	stranger[0].PauseFetch()
	i.await("#headline", `^Broker 9 is not fetching metadata: restart it`)
	i.await("tbody", `^9 active ?not fetching`)
}

func (i incident) everyBrokerStops() {
	i.brokers.Kill()
	i.visit("")
	i.await("#headline", `^Every broker is fenced: start brokers 1, 2, 3, 4 and 9`)
	i.await(".tiles .bad", `^Active brokers 0 5 fenced`)
	i.expect(`document.querySelector(".tiles [href$=offline]").click(), location.hash`, `with=offline`)
	i.await("tbody", `^orders 60 60 offline`)
	i.follow("tbody", "60 offline")
	i.await("tbody", `^0 none \d+ \d offline`)
	i.inspect("topic")
}

func (i incident) theQuorumIsLost() {
	i.visit("")
	others := slices.DeleteFunc(slices.Clone(i.quorum.Nodes), func(n *harness.Node) bool { return n == i.node })
	others[0].Kill()
	i.await("#view", `2 of 3 voters in sync, so none can be lost`)
	others[1].Kill()
	i.await("#banner", fmt.Sprintf(`^No write can commit, .* controllers %d and %d: start them.* Out of date: the figures are from \d`,
		others[0].ID, others[1].ID))
	i.await(".stale #view", fmt.Sprintf(`%d voter ?unreachable`, others[0].ID))
	i.inspect("no-quorum")

	harness.Check(i.t, i.node.Freeze())
	i.await("#banner", `^This node does not answer: .* Out of date`)
	i.expect(`document.title + document.querySelector("#headline a").href`, `unreachablehttp://`+others[0].HTTP)
	i.node.Kill()
	i.await(".stale #view", `Topics 45 `)
	i.inspect("no-answer")
}
