package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

// AlterConfigs replaces the whole configuration of each resource.
func alterConfigs() api {
	return define(terms{max: 2, forwarded: true, audited: true}, serveAlterConfigs,
		func(req *kmsg.AlterConfigsRequest, resp *kmsg.AlterConfigsResponse, err error) {
			code, message := request.Outcome(err)
			for _, r := range req.Resources {
				resp.Resources = append(resp.Resources, kmsg.AlterConfigsResponseResource{
					ResourceType: r.ResourceType, ResourceName: r.ResourceName, ErrorCode: code, ErrorMessage: message,
				})
			}
		})
}

func serveAlterConfigs(c *call, req *kmsg.AlterConfigsRequest, resp *kmsg.AlterConfigsResponse) error {
	if err := c.write(func(rules *core.Core, d *metadata.Draft) { rules.Configs.AlterConfigs(d, c, c.forwarded, req, resp) }); err != nil {
		return err
	}
	for _, r := range resp.Resources {
		if !req.ValidateOnly || r.ErrorCode != 0 {
			c.audit(configSubject(metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}, nil), r.ErrorCode)
		}
	}
	return nil
}
