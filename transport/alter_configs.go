package transport

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/dynconfig"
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
	refusal := func(r kmsg.AlterConfigsRequestResource) error {
		return refused[metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}]
	}
	rest := *req
	rest.Resources = without(req.Resources, func(r kmsg.AlterConfigsRequestResource) bool { return refusal(r) != nil })
	if err := c.alterConfigs(c.server.config.Rules.Configs.AlterConfigs(c, c.forwarded, &rest, resp)); err != nil {
		return err
	}
	for _, r := range req.Resources {
		if err := refusal(r); err != nil {
			resp.Resources = append(resp.Resources, replacementResult(r, err))
		}
	}
	auditReplacements(c, req, resp)
	return nil
}

func (c *call) alterConfigs(decide dynconfig.Job) error {
	return c.submit(func(_ *core.Core, d *metadata.Draft) bool { return decide(d) })
}

// without copies the resources of a request only if it has to leave any out.
func without[R any](resources []R, leftOut func(R) bool) []R {
	if !slices.ContainsFunc(resources, leftOut) {
		return resources
	}
	return slices.DeleteFunc(slices.Clone(resources), leftOut)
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
