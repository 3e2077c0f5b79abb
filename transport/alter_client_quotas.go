package transport

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/quotas"
)

// lookupTimeout bounds all the host name lookups of one request.
const lookupTimeout = 10 * time.Second

func alterClientQuotas() api {
	return define(terms{max: 1, needs: kmsg.ACLOperationAlterConfigs, forwarded: true, audited: true}, serveAlterClientQuotas,
		func(req *kmsg.AlterClientQuotasRequest, resp *kmsg.AlterClientQuotasResponse, err error) {
			for _, entry := range req.Entries {
				resp.Entries = append(resp.Entries, quotas.Answer(entry, err))
			}
		})
}

func serveAlterClientQuotas(c *call, req *kmsg.AlterClientQuotasRequest, resp *kmsg.AlterClientQuotasResponse) error {
	decide := quotas.Alter(resolve(c.ctx, quotas.HostNames(req)), req, resp)
	if err := c.submit(func(_ *core.Core, d *metadata.Draft) bool { return decide(d) }); err != nil {
		return err
	}
	for _, entry := range resp.Entries {
		if !req.ValidateOnly || entry.ErrorCode != 0 {
			c.audit(quotaSubject(entry.Entity), entry.ErrorCode)
		}
	}
	return nil
}

// resolve looks names up here, so that the writer never waits for DNS.
func resolve(ctx context.Context, hosts []string) map[string]bool {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	resolved := map[string]bool{}
	for _, host := range hosts {
		if _, tried := resolved[host]; !tried && ctx.Err() == nil {
			_, err := net.DefaultResolver.LookupHost(ctx, host)
			resolved[host] = err == nil
		}
	}
	return resolved
}

func quotaSubject(entity []kmsg.AlterClientQuotasResponseEntryEntity) string {
	parts := make([]string, len(entity))
	for i, part := range entity {
		if parts[i] = part.Type + "=<default>"; part.Name != nil {
			parts[i] = part.Type + "=" + *part.Name
		}
	}
	return fmt.Sprintf("%.1000s", strings.Join(parts, ","))
}
