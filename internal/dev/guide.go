package dev

import (
	"fmt"
	"strings"

	"github.com/controllerd/controllerd/internal/cli"
)

// DrawMembers draws a table of members.
func DrawMembers(page *cli.Page, members []Member) {
	page.Row("ID", "KIND", "STATE", "ADDRESS", "STATUS PAGE")
	for _, m := range members {
		state := "stopped"
		if m.Running {
			state = "running"
		}
		page.Row(m.ID, m.Kind, state, m.Address, m.HTTP)
	}
}

// Introduce says what is running.
func (c *Cluster) Introduce(page *cli.Page) {
	page.Linef("Cluster %s is up. Its data and logs are in %s", c.ID, c.Dir)
	page.Linef("")
	DrawMembers(page, c.Members())
	if len(c.Simulated) > 0 {
		page.Linef("")
		page.Linef("Simulated brokers speak the real controller protocol, but store no messages.")
	}
}

// Guide says what to try, and how to attach a real broker.
func (c *Cluster) Guide(page *cli.Page) {
	page.Linef("")
	page.Linef("In another terminal:")
	if c.Ports != DefaultPort {
		page.Linef("  export CONTROLLERD_DEV_PORT=%d CONTROLLERD_BOOTSTRAP_CONTROLLER=%s", c.Ports, strings.Join(c.Ports.Controllers(), ","))
	}
	page.Linef("  controllerd status")
	if c.options.Brokers > 0 {
		page.Row("  controllerd topics create orders --partitions 3")
		page.Row("  controllerd dev stop 1", "# a broker; also: dev kill leader, dev start 1")
		page.Row("  controllerd topics delete orders", "# now it waits for broker 1")
		page.Row("  controllerd deletions --wait", "# until broker 1 is back")
		page.Row("  kcat -L -b "+c.Ports.broker(0), "# or kafka-topics.sh --bootstrap-server")
	}
	c.guideToBroker(page)
	page.Linef("")
	page.Linef("Ctrl-C stops the cluster and removes its data.")
}

func (c *Cluster) guideToBroker(page *cli.Page) {
	page.Linef("")
	page.Linef("To attach a real broker, from Kafka's directory:")
	for _, line := range []string{
		"printf '%s\\n' process.roles=broker node.id=" + fmt.Sprint(MaxBrokers+1) + " listeners=PLAINTEXT://" + c.Ports.ownBroker() + " \\",
		"  controller.quorum.voters=" + c.Voters.Static()["controller.quorum.voters"] + " \\",
		"  controller.listener.names=CONTROLLER offsets.topic.replication.factor=1 \\",
		"  log.dirs=dev-" + c.ID.String() + " > dev.properties",
		"bin/kafka-storage.sh format -c dev.properties --cluster-id=" + c.ID.String(),
		"bin/kafka-server-start.sh dev.properties",
	} {
		page.Linef("  %s", line)
	}
	switch {
	case len(c.Simulated) > 0:
		page.Linef("The first broker sets the feature levels, so this cluster takes Kafka %s or later.", c.options.Release)
		page.Linef("Simulated brokers get replicas too: for real messages, run dev with --brokers 0 or --kafka DIR.")
	case c.options.Brokers > 0:
		page.Linef("The first broker set the feature levels, so one of an older release may be refused.")
	default:
		page.Linef("The first broker sets the feature levels, so start with your oldest release.")
	}
}
