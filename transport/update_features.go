package transport

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

// UpdateFeatures is all or nothing. Below version 2 a success is repeated for each feature.
func updateFeatures() api {
	return define(terms{max: 2, needs: kmsg.ACLOperationAlter, forwarded: true, audited: true, whole: true}, serveUpdateFeatures,
		func(_ *kmsg.UpdateFeaturesRequest, resp *kmsg.UpdateFeaturesResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
		})
}

func serveUpdateFeatures(c *call, req *kmsg.UpdateFeaturesRequest, resp *kmsg.UpdateFeaturesResponse) error {
	err := c.write(func(rules *core.Core, d *metadata.Draft) {
		quorum := c.controller().Quorum(d.Voters)
		quorum.Register(d) // one that has just come back may run another release
		resp.ErrorCode, resp.ErrorMessage = request.Outcome(rules.Features.Update(d, quorum.Members, req))
	})
	if err != nil {
		return err
	}
	for _, update := range req.FeatureUpdates {
		if resp.ErrorCode == 0 {
			resp.Results = append(resp.Results, kmsg.UpdateFeaturesResponseResult{Feature: update.Feature})
		}
		if !req.ValidateOnly || resp.ErrorCode != 0 {
			c.audit(fmt.Sprintf("%.200s=%d", update.Feature, update.MaxVersionLevel), resp.ErrorCode)
		}
	}
	return nil
}
