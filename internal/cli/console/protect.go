package console

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Protect keeps topics from being deleted, or with on false lets them be.
func Protect(ctx context.Context, s cli.Session, on bool, names ...string) (outcomes Outcomes, err error) {
	entry, verb := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: deletion.ProtectedKey, Value: new("true")}, "Protected"
	if !on {
		entry.Op, entry.Value, verb = kmsg.IncrementalAlterConfigOpDelete, nil, "Unprotected"
	}
	var failures []error
	for _, name := range names {
		result, err := alterConfig(ctx, s, metadata.Resource{Type: kmsg.ConfigResourceTypeTopic, Name: name}, entry)
		if err != nil {
			return outcomes, errors.Join(append(failures, err)...)
		}
		if result.ErrorCode == 0 {
			noteProtection(ctx, s, name, on, &result)
		}
		failures = append(failures, outcomes.add(name, verb+" "+name+".", result.ErrorCode, result.ErrorMessage))
	}
	return outcomes, errors.Join(failures...)
}

// noteProtection says where a change has not had the effect that was meant.
func noteProtection(ctx context.Context, s cli.Session, name string, on bool, result *kmsg.IncrementalAlterConfigsResponseResource) {
	topic, err := liveTopic(ctx, s.Client, name)
	switch {
	case err != nil:
		s.Notef("Could not see whether %s is now protected: %v", name, err)
	case topic == nil:
	case !on && topic.Protection != "":
		result.ErrorCode, result.ErrorMessage = kerr.PolicyViolation.Code, new("It is still protected: "+topic.Protection+".")
	case on && topic.DeletionQueued:
		s.Notef("%s is being deleted. It will be undeleted instead of removed; `controllerd topics undelete %s` does that now.", name, name)
	}
}

// ProtectPatterns adds patterns to those that protect the cluster's topics, or takes them out.
func ProtectPatterns(ctx context.Context, s cli.Session, on bool, patterns ...string) error {
	list, err := cli.Call(ctx, s.Client, adminapi.ProtectPatterns, adminapi.PatternChange{Patterns: patterns, Remove: !on})
	if err != nil {
		return err
	}
	return s.Print(list, func(page *cli.Page) {
		if len(list) == 0 {
			page.Linef("No pattern protects topics.")
		} else {
			page.Linef("These patterns protect topics: %s", strings.Join(list, ", "))
		}
	})
}

func alterConfig(ctx context.Context, to kmsg.Requestor, r metadata.Resource, entry kmsg.IncrementalAlterConfigsRequestResourceConfig,
) (result kmsg.IncrementalAlterConfigsResponseResource, err error) {
	req := kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{
		{ResourceType: r.Type, ResourceName: r.Name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{entry}},
	}}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return result, err
	}
	if len(resp.Resources) != 1 {
		return result, fmt.Errorf("the controller answered for %d resources, not one", len(resp.Resources))
	}
	return resp.Resources[0], nil
}
