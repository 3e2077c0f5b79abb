package transport

import (
	"fmt"
	"iter"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// DescribeConfigs comes from tools with --bootstrap-controller. Any node answers it.
func describeConfigs() api {
	return define(terms{min: 1, max: 4}, serveDescribeConfigs,
		func(req *kmsg.DescribeConfigsRequest, resp *kmsg.DescribeConfigsResponse, err error) {
			code, message := request.Outcome(err)
			for _, r := range req.Resources {
				resp.Resources = append(resp.Resources, kmsg.DescribeConfigsResponseResource{
					ResourceType: r.ResourceType, ResourceName: r.ResourceName, ErrorCode: code, ErrorMessage: message,
				})
			}
		})
}

func serveDescribeConfigs(c *call, req *kmsg.DescribeConfigsRequest, resp *kmsg.DescribeConfigsResponse) error {
	if err := c.requireACLs(); err != nil {
		return err
	}
	config := &c.server.config
	results := config.Rules.Configs.Describe(c.state(), config.Loggers.Levels(), c.pinned(), req)
	streamItems(c, resp, &resp.Resources, c.auditDenials(results))
	return nil
}

// auditDenials logs the denials among results when they are first ranged over.
func (c *call) auditDenials(results iter.Seq[kmsg.DescribeConfigsResponseResource]) iter.Seq[kmsg.DescribeConfigsResponseResource] {
	logged := false
	return func(yield func(kmsg.DescribeConfigsResponseResource) bool) {
		for r := range results {
			switch r.ErrorCode {
			case kerr.ClusterAuthorizationFailed.Code, kerr.TopicAuthorizationFailed.Code, kerr.GroupAuthorizationFailed.Code:
				if !logged {
					c.audit(configSubject(metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}, nil), r.ErrorCode)
				}
			}
			if !yield(r) {
				return
			}
		}
		logged = true
	}
}

// configSubject names a resource and some of its keys for the audit log, which
// never holds their values.
func configSubject(r metadata.Resource, keys []string) string {
	return strings.TrimSpace(fmt.Sprintf("%v:%.300s %.2000s", r.Type, r.Name, strings.Join(keys, ",")))
}
