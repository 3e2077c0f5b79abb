package console

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// Reassignments shows the latest plan, and every partition that is moving, whoever moves it.
func Reassignments(ctx context.Context, s cli.Session) error {
	view, err := askAll(ctx, s.Client, adminapi.ReassignmentsCommand, func(q adminapi.Query) adminapi.Query { return q },
		func(v *adminapi.Reassignments) *adminapi.Page[adminapi.Reassignment] { return &v.Page })
	if err != nil {
		return err
	}
	return s.Print(view, func(page *cli.Page) {
		if view.Plan != nil {
			drawPlan(page, *view.Plan)
		}
		if len(view.Items) == 0 {
			page.Linef("No partition is being reassigned.")
			return
		}
		page.Row("TOPIC", "PARTITION", "REPLICAS", "ADDING", "REMOVING", "AGE", "WAITS FOR")
		for _, r := range view.Items {
			var waits []string
			for _, w := range r.Waits {
				waits = append(waits, fmt.Sprintf("broker %d (%s)", w.Broker, words(w.Reason)))
			}
			page.Row(r.Topic, r.Partition, cli.List(r.Replicas), cli.List(r.Adding), cli.List(r.Removing), age(r.AgeMs), strings.Join(waits, ", "))
		}
	})
}

func drawPlan(page *cli.Page, p adminapi.Plan) {
	progress := fmt.Sprintf("%d of %s done", p.Done, cli.Count(p.Done+p.Skipped+p.Moving+p.Waiting, "partition"))
	if p.Skipped > 0 {
		progress += fmt.Sprintf(", %d skipped", p.Skipped)
	}
	if p.State == adminapi.PlanRunning {
		progress += fmt.Sprintf(", %d moving, %s", p.Moving, describePace(p.Pace))
	}
	if p.ReplicasLeft > 0 {
		progress += fmt.Sprintf("; %s left on %s", cli.Count(p.ReplicasLeft, "replica"), nameBrokers(p.Drains))
	}
	page.Linef("The %s is %s: %s.", p.Name, p.State, progress)
	drawWaits(page, p.Waits)
}

func latestPlan(ctx context.Context, c *cli.Client) (*adminapi.Plan, error) {
	view, err := cli.Call(ctx, c, adminapi.ReassignmentsCommand, adminapi.Query{Limit: 1})
	return view.Plan, err
}

// AwaitPlan follows the latest plan to its end.
func AwaitPlan(ctx context.Context, s cli.Session) error {
	plan, err := latestPlan(ctx, s.Client)
	if err != nil {
		return err
	}
	if plan == nil {
		return errors.New("no drain or rebalance has begun")
	}
	return followPlan(ctx, s, *plan)
}

// followPlan prints a plan whenever it changes, and fails unless it finishes.
func followPlan(ctx context.Context, s cli.Session, plan adminapi.Plan) error {
	draw := func(page *cli.Page) { drawPlan(page, plan) }
	for shown := ""; ; {
		if text := cli.Draw(draw); text != shown {
			shown = text
			if err := s.Print(plan, draw); err != nil {
				return err
			}
		}
		switch plan.State {
		case adminapi.PlanFinished:
			return nil
		case adminapi.PlanCancelled:
			return fmt.Errorf("the %s was cancelled", plan.Name)
		}
		if err := sleep(ctx, watchInterval); err != nil {
			return err
		}
		switch latest, err := latestPlan(ctx, s.Client); {
		case err != nil:
			return fmt.Errorf("the %s goes on unwatched: %w", plan.Name, err)
		case latest != nil && latest.ID == plan.ID:
			plan = *latest
		case latest != nil && latest.StartedAt.After(plan.StartedAt): // an earlier one is from a node that is behind
			return fmt.Errorf("the %s has ended and another plan has begun, so whether it finished is unknown", plan.Name)
		}
	}
}

// CancelPlan cancels the plan that is running.
func CancelPlan(ctx context.Context, s cli.Session) error {
	running, err := latestPlan(ctx, s.Client)
	if err != nil {
		return err
	}
	if running == nil || running.State != adminapi.PlanRunning {
		return errors.New("no drain or rebalance is running")
	}
	plan, err := cli.Call(ctx, s.Client, adminapi.CancelPlan, running.ID)
	if err != nil {
		return err
	}
	return s.Print(plan, func(page *cli.Page) {
		drawPlan(page, plan)
		if len(plan.Drains) > 0 {
			page.Linef("No new replica goes to %s until `controllerd brokers undrain`.", nameBrokers(plan.Drains))
		}
	})
}

// PacePlan changes the pace of the plan that is running.
func PacePlan(ctx context.Context, s cli.Session, change adminapi.PaceChange) error {
	plan, err := cli.Call(ctx, s.Client, adminapi.PacePlan, change)
	if err != nil {
		return err
	}
	return s.Print(plan, func(page *cli.Page) { drawPlan(page, plan) })
}
