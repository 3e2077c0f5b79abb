package survey

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/metadata"
)

// askDefaultCleanup finds a log.cleanup.policy that is in the broker's file alone. That needs
// DescribeConfigs on the cluster, without which the controllers' own settings must tell.
func (v *visit) askDefaultCleanup(ctx context.Context, id metadata.BrokerID) error {
	req := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: fmt.Sprint(id), ConfigNames: []string{inactivity.DefaultCleanupKey}},
	}}
	resp, err := ask[*kmsg.DescribeConfigsResponse](ctx, v, req, 1, 4)
	if err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, resource := range resp.Resources {
		if err := kerr.ErrorForCode(resource.ErrorCode); err != nil && !errors.Is(err, kerr.ClusterAuthorizationFailed) {
			return fmt.Errorf("it does not tell its %s: %w", inactivity.DefaultCleanupKey, err)
		}
		for _, config := range resource.Configs {
			if config.Name == inactivity.DefaultCleanupKey && config.Value != nil {
				v.survey.DefaultCleanups = append(v.survey.DefaultCleanups, *config.Value)
			}
		}
	}
	return nil
}
