package console

import (
	"context"
	"fmt"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// movesShown is how many of a proposal's moves are printed for people.
const movesShown = 20

// Planning is a drain or a rebalance as the operator asks for it.
type Planning struct {
	adminapi.PlanRequest
	Consent
	Wait bool
}

// Run shows the plan, and has it carried out if the operator agrees.
func (p Planning) Run(ctx context.Context, s cli.Session) error {
	proposal, err := cli.Call(ctx, s.Client, adminapi.ProposePlan, p.PlanRequest)
	if err != nil {
		return err
	}
	if err := s.Print(proposal, func(page *cli.Page) { drawProposal(page, proposal) }); err != nil {
		return err
	}
	if p.DryRun || len(p.Drain) == 0 && proposal.Partitions == 0 {
		return nil
	}
	if err := p.ask(s.Printer); err != nil {
		return err
	}
	plan, err := cli.Call(ctx, s.Client, adminapi.BeginPlan, proposal.ID)
	if err != nil {
		return err
	}
	if p.Wait {
		return followPlan(ctx, s, plan)
	}
	return s.Print(plan, func(page *cli.Page) {
		page.Linef("The %s has begun. `controllerd reassignments` shows how far it is.", plan.Name)
	})
}

func drawProposal(page *cli.Page, p adminapi.Proposal) {
	page.Row("BROKER", "RACK", "REPLICAS", "LEADERS")
	for _, b := range p.Brokers {
		rack := ""
		if b.Rack != nil {
			rack = *b.Rack
		}
		page.Row(b.ID, rack, fmt.Sprintf("%d -> %d", b.Replicas, b.ReplicasAfter), fmt.Sprintf("%d -> %d", b.Leaders, b.LeadersAfter))
	}
	if p.Partitions == 0 {
		page.Linef("The %s finds nothing to move.", p.Name)
	} else {
		page.Linef("The %s changes %s and copies %s, %s.",
			p.Name, cli.Count(p.Partitions, "partition"), cli.Count(p.Copies, "replica"), describePace(p.Pace))
		page.Row("TOPIC", "PARTITION", "FROM", "TO")
	}
	for _, move := range p.Moves[:min(len(p.Moves), movesShown)] {
		page.Row(move.Topic, move.Partition, cli.List(move.From), cli.List(move.To))
	}
	if p.Partitions > movesShown {
		page.Linef("There are %d more.", p.Partitions-movesShown)
	}
	if p.FewerRacks > 0 {
		page.Linef("It leaves %s in fewer racks.", cli.Count(p.FewerRacks, "partition"))
	}
	if p.PausedWrites > 0 {
		page.Linef("Writes with acks=all fail on %s during the copy, as min.insync.replicas is above the replication factor.",
			cli.Count(p.PausedWrites, "partition"))
	}
	drawWaits(page, p.Waits)
}

func drawWaits(page *cli.Page, waits []adminapi.PlanWait) {
	for _, w := range waits {
		if w.Broker == nil {
			page.Linef("It waits for topic %s: %s.", w.Topic, words(w.Reason))
		} else {
			page.Linef("It waits for topic %s on broker %d: %s.", w.Topic, *w.Broker, words(w.Reason))
		}
	}
}

func describePace(pace adminapi.Pace) string {
	if pace.Throttle == 0 {
		return fmt.Sprintf("%d at a time with no throttle", pace.MaxMoves)
	}
	return fmt.Sprintf("%d at a time and at %s/s for each broker", pace.MaxMoves, cli.Bytes(pace.Throttle))
}

// Undrain opens brokers to new replicas again.
func Undrain(ctx context.Context, s cli.Session, ids []int32) error {
	if _, err := cli.Call(ctx, s.Client, adminapi.Undrain, ids); err != nil {
		return err
	}
	return s.Print(ids, func(page *cli.Page) {
		page.Linef("New replicas may go to %s. `controllerd brokers rebalance` moves some there.", nameBrokers(ids))
	})
}
