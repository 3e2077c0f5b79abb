package transport

import (
	"fmt"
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
	c.server.config.Rules.Configs.DescribeConfigs(c.state(), c.server.config.Loggers.Levels(), c, req, resp)
	for _, r := range resp.Resources {
		switch r.ErrorCode {
		case kerr.ClusterAuthorizationFailed.Code, kerr.TopicAuthorizationFailed.Code, kerr.GroupAuthorizationFailed.Code:
			c.audit(configSubject(metadata.Resource{Type: r.ResourceType, Name: r.ResourceName}, nil), r.ErrorCode)
		}
	}
	return nil
}

// configSubject names a resource and some of its keys for the audit log, which
// never holds their values.
func configSubject(r metadata.Resource, keys []string) string {
	return strings.TrimSpace(fmt.Sprintf("%v:%.300s %.2000s", r.Type, r.Name, strings.Join(keys, ",")))
}
