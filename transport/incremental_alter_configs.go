package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// IncrementalAlterConfigs goes to the writer, but for log levels: each node
// changes its own, leader or not.
func incrementalAlterConfigs() api {
	return define(terms{max: 1, forwarded: true, audited: true}, serveIncrementalAlterConfigs,
		func(req *kmsg.IncrementalAlterConfigsRequest, resp *kmsg.IncrementalAlterConfigsResponse, err error) {
			for _, r := range req.Resources {
				resp.Resources = append(resp.Resources, incrementResult(r, err))
			}
		})
}

func incrementResult(r kmsg.IncrementalAlterConfigsRequestResource, err error) kmsg.IncrementalAlterConfigsResponseResource {
	code, message := request.Outcome(err)
	return kmsg.IncrementalAlterConfigsResponseResource{
		ResourceType: r.ResourceType, ResourceName: r.ResourceName, ErrorCode: code, ErrorMessage: message,
	}
}

func serveIncrementalAlterConfigs(c *call, req *kmsg.IncrementalAlterConfigsRequest, resp *kmsg.IncrementalAlterConfigsResponse) error {
	if err := c.requireACLs(); err != nil {
		return err
	}
	refused, err := c.checkStores(storeIncrements(req))
	if err != nil {
		return err
	}
	refusal := func(r kmsg.IncrementalAlterConfigsRequestResource) error {
		return refused[metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}]
	}
	isLogger := func(r kmsg.IncrementalAlterConfigsRequestResource) bool {
		return r.ResourceType == kmsg.ConfigResourceTypeBrokerLogger
	}
	replicated := *req
	replicated.Resources = without(req.Resources, func(r kmsg.IncrementalAlterConfigsRequestResource) bool {
		return isLogger(r) || refusal(r) != nil
	})
	if len(replicated.Resources) > 0 {
		if err := c.alterConfigs(c.server.config.Rules.Configs.IncrementalAlterConfigs(c, c.forwarded, &replicated, resp)); err != nil {
			return err
		}
	}
	for _, r := range req.Resources {
		if isLogger(r) {
			resp.Resources = append(resp.Resources, incrementResult(r, c.alterLoggers(r, req.ValidateOnly)))
		} else if err := refusal(r); err != nil {
			resp.Resources = append(resp.Resources, incrementResult(r, err))
		}
	}
	auditIncrements(c, req, resp)
	return nil
}

func storeIncrements(req *kmsg.IncrementalAlterConfigsRequest) storeEdits {
	edits := storeEdits{}
	for _, r := range req.Resources {
		for _, entry := range r.Configs {
			if entry.Op == kmsg.IncrementalAlterConfigOpDelete {
				entry.Value = nil
			}
			edits.add(metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}, entry.Name, entry.Value)
		}
	}
	return edits
}

// alterLoggers changes levels that are the node's own, and last until it stops.
func (c *call) alterLoggers(ask kmsg.IncrementalAlterConfigsRequestResource, validateOnly bool) error {
	loggers := c.server.config.Loggers
	levels, err := c.server.config.Rules.Configs.AlterLoggers(loggers.Levels(), c, ask)
	if !validateOnly {
		for name, level := range levels {
			loggers.SetLevel(name, level)
		}
	}
	return err
}

func auditIncrements(c *call, req *kmsg.IncrementalAlterConfigsRequest, resp *kmsg.IncrementalAlterConfigsResponse) {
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
			delete(keys, resource) // loggers may be named, and answered, many times
		}
	}
}
