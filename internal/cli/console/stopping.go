package console

import (
	"context"
	"fmt"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// stopInterval lies between two looks at every partition.
const stopInterval = time.Second

// BrokersSafeToStop fails if stopping brokers together would harm a partition. With wait it goes on until it would not.
func BrokersSafeToStop(ctx context.Context, s cli.Session, ids []int32, wait bool) error {
	var shown adminapi.PartitionsAtRisk
	for {
		risk, err := cli.Call(ctx, s.Client, adminapi.BrokersSafeToStop, ids)
		if err != nil {
			return err
		}
		if risk.Safe {
			return s.Print(risk, func(page *cli.Page) { page.Linef("It is safe to stop %s.", nameBrokers(ids)) })
		}
		if risk.PartitionsAtRisk != shown {
			shown = risk.PartitionsAtRisk
			if err := s.Print(risk, func(page *cli.Page) { drawRisk(page, risk) }); err != nil {
				return err
			}
		}
		if !wait {
			return fmt.Errorf("stopping %s would take %s offline, and %d below their minimum ISR",
				nameBrokers(ids), cli.Count(risk.Offline, "partition"), risk.UnderMinISR)
		}
		if err := sleep(ctx, stopInterval); err != nil {
			return err
		}
	}
}

func drawRisk(page *cli.Page, risk adminapi.StopRisk) {
	page.Row("TOPIC", "WOULD GO OFFLINE", "BELOW MIN ISR", "CAUSE")
	for _, t := range risk.Topics {
		cause := "other replicas are not in sync"
		if t.TooFewReplicas {
			cause = "too few replicas, so waiting will not help"
		}
		page.Row(t.Name, t.Offline, t.UnderMinISR, cause)
	}
	if more := risk.TopicCount - len(risk.Topics); more > 0 {
		page.Linef("The same goes for %s more.", cli.Count(more, "topic"))
	}
	if len(risk.Silent) > 0 {
		page.Linef("Counted as stopped, since the leader has had no recent heartbeat: %s.", nameBrokers(risk.Silent))
	}
}

func nameBrokers(ids []int32) string {
	if len(ids) == 1 {
		return fmt.Sprint("broker ", ids[0])
	}
	return "brokers " + cli.List(ids)
}
