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
			for _, r := range req.Resources {
				resp.Resources = append(resp.Resources, replacementResult(r, err))
			}
		})
}

func replacementResult(r kmsg.AlterConfigsRequestResource, err error) kmsg.AlterConfigsResponseResource {
	result := kmsg.AlterConfigsResponseResource{ResourceType: r.ResourceType, ResourceName: r.ResourceName}
	result.ErrorCode, result.ErrorMessage = request.Outcome(err)
	return result
}

func serveAlterConfigs(c *call, req *kmsg.AlterConfigsRequest, resp *kmsg.AlterConfigsResponse) error {
	refused, err := c.checkStores(storeReplacements(c.state(), req))
	if err != nil {
		return err
	}
	rest := *req
	rest.Resources = nil
	for _, r := range req.Resources {
		if err := refused[metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}]; err != nil {
			resp.Resources = append(resp.Resources, replacementResult(r, err))
		} else {
			rest.Resources = append(rest.Resources, r)
		}
	}
	if err := c.write(func(rules *core.Core, d *metadata.Draft) { rules.Configs.AlterConfigs(d, c, c.forwarded, &rest, resp) }); err != nil {
		return err
	}
	auditReplacements(c, req, resp)
	return nil
}

func auditReplacements(c *call, req *kmsg.AlterConfigsRequest, resp *kmsg.AlterConfigsResponse) {
	keys := map[metadata.Resource][]string{}
	for _, r := range req.Resources {
		resource := metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}
		for _, entry := range r.Configs {
			keys[resource] = append(keys[resource], entry.Name)
		}
	}
	for _, r := range resp.Resources {
		if resource := (metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}); !req.ValidateOnly || r.ErrorCode != 0 {
			c.audit(configSubject(resource, keys[resource]), r.ErrorCode)
			delete(keys, resource) // one that is named many times is answered as often
		}
	}
}

func storeReplacements(s *metadata.State, req *kmsg.AlterConfigsRequest) storeEdits {
	edits, seen := storeEdits{}, map[string]bool{}
	for _, r := range req.Resources {
		if r.ResourceType != kmsg.ConfigResourceTypeBroker || seen[r.ResourceName] {
			continue // the writer refuses a node that is named twice
		}
		seen[r.ResourceName] = true
		resource := metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}
		for _, entry := range s.Config(resource) {
			edits.add(resource, entry.Key, nil)
		}
		for _, entry := range r.Configs {
			edits.add(resource, entry.Name, entry.Value)
		}
	}
	return edits
}
