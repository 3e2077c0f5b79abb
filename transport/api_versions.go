package transport

import (
	"maps"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/rules/features"
)

var softwareName = regexp.MustCompile(`^[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?$`)

func apiVersions() api {
	return define(terms{max: 5},
		func(c *call, req *kmsg.ApiVersionsRequest, resp *kmsg.ApiVersionsResponse) error {
			c.server.describeAPIs(req, resp)
			return nil
		},
		func(_ *kmsg.ApiVersionsRequest, resp *kmsg.ApiVersionsResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}

// unsupportedAPIVersions tells a newer client which version to ask with.
func unsupportedAPIVersions(a api) kmsg.Response {
	resp := kmsg.NewPtrApiVersionsResponse()
	resp.ErrorCode = kerr.UnsupportedVersion.Code
	resp.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: int16(a.key), MinVersion: a.min, MaxVersion: a.max}}
	return resp
}

func (s *Server) describeAPIs(req *kmsg.ApiVersionsRequest, resp *kmsg.ApiVersionsResponse) {
	if req.Version >= 3 && (!softwareName.MatchString(req.ClientSoftwareName) || !softwareName.MatchString(req.ClientSoftwareVersion)) ||
		req.Version >= 5 && (req.ClusterID == nil) != (req.NodeID == -1) {
		resp.ErrorCode = kerr.InvalidRequest.Code
		return
	}
	for _, key := range slices.Sorted(maps.Keys(s.apis)) {
		if a := s.apis[key]; !a.private {
			resp.ApiKeys = append(resp.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: int16(key), MinVersion: a.min, MaxVersion: a.max})
		}
	}
	for _, f := range features.Supported() {
		if f.MinVersion > 0 || req.Version >= 4 { // older clients cannot read a minimum of 0
			resp.SupportedFeatures = append(resp.SupportedFeatures,
				kmsg.ApiVersionsResponseSupportedFeature{Name: f.Name, MinVersion: f.MinVersion, MaxVersion: f.MaxVersion})
		}
	}
	state := s.config.FSM.Image().State
	if state.Level() == 0 {
		return
	}
	levels := state.Features()
	levels[features.KRaftVersion] = state.KRaftVersion
	resp.FinalizedFeaturesEpoch = int64(state.End - 1)
	for _, name := range slices.Sorted(maps.Keys(levels)) {
		resp.FinalizedFeatures = append(resp.FinalizedFeatures,
			kmsg.ApiVersionsResponseFinalizedFeature{Name: name, MinVersionLevel: levels[name], MaxVersionLevel: levels[name]})
	}
}
