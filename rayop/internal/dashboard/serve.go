package dashboard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
)

const (
	applicationsPath = "/api/serve/applications/"
	maxServeAnswer   = 16 << 20
	// maxServeStatus lets the statuses of two clusters fit into one RayService.
	maxServeStatus = 256 << 10
)

type serveStatus struct {
	Status, Message string
	Deployments     map[string]struct{ Status, Message string }
}

// Applications returns the Serve applications that came from a configuration.
func (s *Session) Applications(ctx context.Context) (map[string]rayv1.AppStatus, error) {
	var answer struct{ Applications map[string]serveStatus }
	body, err := s.do(ctx, call{method: http.MethodGet, path: applicationsPath + "?api_type=declarative", limit: maxServeAnswer})
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	if err != nil {
		return nil, fmt.Errorf("asking Ray for its applications: %w", err)
	}
	apps := make(map[string]rayv1.AppStatus, len(answer.Applications))
	for name, app := range answer.Applications {
		deployments := make(map[string]rayv1.ServeDeploymentStatus, len(app.Deployments))
		for name, d := range app.Deployments {
			deployments[name] = rayv1.ServeDeploymentStatus{Status: d.Status, Message: clip(d.Message)}
		}
		apps[cmp.Or(name, "default")] = rayv1.AppStatus{Status: app.Status, Message: clip(app.Message), Deployments: deployments}
	}
	if encoded, _ := json.Marshal(apps); len(encoded) > maxServeStatus { // Strings always encode.
		return nil, fmt.Errorf("the status of Ray's applications is longer than %d KiB", maxServeStatus>>10)
	}
	return apps, nil
}

// Deploy replaces Serve's configuration, given as JSON.
func (s *Session) Deploy(ctx context.Context, config []byte) error {
	if _, err := s.do(ctx, call{method: http.MethodPut, path: applicationsPath, body: config}); err != nil {
		return fmt.Errorf("applying serveConfigV2: %w", err)
	}
	return nil
}

// Serves reports whether Serve's proxy on the head takes requests.
func (s *Session) Serves(ctx context.Context) bool {
	_, err := s.do(ctx, call{method: http.MethodGet, path: "/-/healthz", port: s.head.ServePort})
	return err == nil
}
