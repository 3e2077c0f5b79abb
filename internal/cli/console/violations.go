package console

import (
	"cmp"
	"context"
	"fmt"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

// ListViolations shows the rules of the topic policy that existing topics break, and fails if there are any.
func ListViolations(ctx context.Context, s cli.Session) error {
	view, err := askAll(ctx, s.Client, adminapi.ViolationsCommand, func(q adminapi.Query) adminapi.Query { return q },
		func(v *adminapi.Violations) *adminapi.Page[adminapi.Violation] { return &v.Page })
	if err != nil {
		return err
	}
	err = s.Print(view, func(page *cli.Page) {
		switch {
		case view.Mode == "none":
			page.Linef("No topic policy is set.")
		case len(view.Items) == 0:
			page.Linef("No topic breaks the policy.")
		default:
			page.Row("TOPIC", "CREATOR", "RULE", "FOUND")
		}
		for _, v := range view.Items {
			page.Row(v.Topic, cmp.Or(v.Creator, "-"), v.Rule, v.Found)
		}
	})
	if err == nil && len(view.Items) > 0 {
		err = fmt.Errorf("the topic policy has %s", cli.Count(len(view.Items), "violation"))
	}
	return err
}
