package console

import (
	"errors"
	"fmt"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
	"github.com/controllerd/controllerd/internal/recovery/preflight"
)

// PrintPreflight shows the outcome of `migrate check`, and fails if it has a blocker.
func PrintPreflight(printer *cli.Printer, r preflight.Report) error {
	err := printer.Print(r, func(page *cli.Page) {
		drawFindings(page, "BLOCKER", r.Blockers)
		drawFindings(page, "WARNING", r.Warnings)
		drawFindings(page, "NOT CHECKED", r.Unchecked)
		if r.Import != nil {
			drawImport(page, r.Import)
		}
		page.Linef("%s, %s, %d not checked.", cli.Count(len(r.Blockers), "blocker"), cli.Count(len(r.Warnings), "warning"), len(r.Unchecked))
	})
	if len(r.Blockers) > 0 {
		return errors.Join(err, fmt.Errorf("keep KRaft running: the check found %s", cli.Count(len(r.Blockers), "blocker")))
	}
	return err
}

func drawFindings(page *cli.Page, heading string, findings migrate.Findings) {
	for _, f := range findings {
		page.Linef("%s %s: %s", heading, f.Code, f.Problem)
		for _, concern := range f.Concerns[:min(len(f.Concerns), migrate.FewConcerns)] {
			page.Linef("  - %s", concern)
		}
		if more := len(f.Concerns) - migrate.FewConcerns; more > 0 {
			page.Linef("  - and %d more, which --json lists", more)
		}
		page.Linef("  %s", f.Remedy)
		page.Linef("")
	}
}

func drawImport(page *cli.Page, i *preflight.Import) {
	page.Linef("The import would take cluster %s at offset %d of epoch %d, with metadata.version %s:",
		i.ClusterID, i.End, i.Epoch, i.MetadataVersion)
	page.Row("  Brokers", i.Brokers)
	page.Row("  Topics", i.Topics)
	page.Row("  Partitions", i.Partitions)
	page.Row("  Configs", i.Configs)
	page.Row("  ACLs", i.ACLs)
	page.Row("  Quotas", i.Quotas)
	page.Row("  SCRAM credentials", i.SCRAM)
	page.Row("  Delegation tokens", i.Tokens)
	page.Row("  Digest", i.Digest)
	page.Linef("")
}
