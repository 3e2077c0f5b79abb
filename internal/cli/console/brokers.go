package console

import (
	"context"
	"fmt"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// Brokers lists the registered brokers, and those that are being refused.
func Brokers(ctx context.Context, s cli.Session) error {
	view, err := askAll(ctx, s.Client, adminapi.BrokersCommand, func(q adminapi.Query) adminapi.Query { return q },
		func(v *adminapi.Brokers) *adminapi.Page[adminapi.Broker] { return &v.Page })
	if err != nil {
		return err
	}
	return s.Print(view, func(page *cli.Page) {
		page.Row("BROKER", "STATE", "RACK", "LEADERS", "REPLICAS", "LAG", "LAST FETCH", "ENDPOINTS")
		for _, b := range view.Items {
			drawBroker(page, b)
		}
		for _, foreign := range view.Refused {
			page.Linef("Broker %d at %s is refused: %s", foreign.Broker, foreign.Address, foreign.Reason)
		}
	})
}

func drawBroker(page *cli.Page, b adminapi.Broker) {
	state, rack, lag, fetched := words(b.State), "", "", ""
	if b.Drained {
		state += ", drained"
	}
	if len(b.FailedDirectories) > 0 {
		state += fmt.Sprintf(" (directories failed: %d)", len(b.FailedDirectories))
	}
	if b.Rack != nil {
		rack = *b.Rack
	}
	if b.Fetch != nil {
		lag, fetched = fmt.Sprint(b.Fetch.Lag), ago(b.Fetch.LastFetchAgeMs)
	}
	page.Row(b.ID, state, rack, b.Leaders, b.Replicas, lag, fetched, cli.List(b.Endpoints))
}
