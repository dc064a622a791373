// Package grpcauth admits gRPC callers by their ServiceAccount tokens and RBAC.
//
// It asks the API server directly. The same logic in k8s.io/apiserver would add
// about 15 MB to every process that uses it.
package grpcauth

import (
	"context"
	"crypto/sha256"
	"net"
	"time"

	middleware "github.com/grpc-ecosystem/go-grpc-middleware/v2"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/nodewell-io/nodewell/services/kuberest"
	"github.com/nodewell-io/nodewell/services/ratelimit"
)

// Each address may have this many new tokens reviewed, so that one pod's stream
// of junk neither floods the API server nor locks other pods out.
const reviewsPerSecond, reviewBurst = 50, 500

// How many tokens are remembered. A DaemonSet has one for each Node, and their
// verdicts are a fifth of the size.
const maxTokens, maxTokensOfOnlyUser = 8192, 131072

// Policy says who may call what.
type Policy struct {
	// Audience is what a token must have been issued for. Being the server's own,
	// it keeps the server from replaying a token anywhere else.
	Audience string
	// Methods gives, by full method name, the access that a caller needs. A method
	// that is missing is refused.
	Methods map[string]authorizationv1.ResourceAttributes
	// OnlyUser, if set, is the one user who may call those methods, and RBAC is not
	// asked. It halves the reviews for a DaemonSet, whose every pod has its own token.
	OnlyUser string
	// TTL is how long a granted review is reused, and how often an open stream is
	// checked again.
	TTL time.Duration
}

// Guard enforces a Policy.
type Guard struct {
	policy    Policy
	api       *rest.RESTClient
	users     *verdicts
	decisions *verdicts
	newTokens *ratelimit.PerCaller
}

// New returns a Guard that asks the API server at config.
func New(config *rest.Config, policy Policy) (*Guard, error) {
	api, err := kuberest.New(config, authenticationv1.AddToScheme, authorizationv1.AddToScheme)
	if err != nil {
		return nil, err
	}
	tokens := maxTokens
	if policy.OnlyUser != "" {
		tokens = maxTokensOfOnlyUser
	}
	return &Guard{
		policy: policy, api: api, users: newVerdicts(policy.TTL, tokens), decisions: newVerdicts(policy.TTL, tokens),
		newTokens: ratelimit.New(reviewsPerSecond, reviewBurst),
	}, nil
}

// Identity is who made a call.
type Identity struct {
	Username string
	// Node and NodeUID are set if the token is bound to a pod that runs on a Node.
	Node, NodeUID string

	whole *authenticationv1.UserInfo // What RBAC is asked about. Nil under OnlyUser.
}

type callerKey struct{}

// Caller returns who made the call. It is nobody, with an empty name, on a server
// that runs without a Guard.
func Caller(ctx context.Context) Identity {
	if user, ok := ctx.Value(callerKey{}).(*Identity); ok {
		return *user
	}
	return Identity{}
}

// Admit is an [auth.AuthFunc]. It fails with UNAUTHENTICATED, PERMISSION_DENIED or,
// when the API server gives no verdict, UNAVAILABLE.
func (g *Guard) Admit(ctx context.Context) (context.Context, error) {
	method, _ := grpc.Method(ctx)
	access, listed := g.policy.Methods[method]
	if !listed {
		return nil, status.Errorf(codes.PermissionDenied, "no role allows %s", method)
	}
	token, err := auth.AuthFromMD(ctx, "bearer")
	if err != nil || token == "" {
		return nil, status.Errorf(codes.Unauthenticated,
			`send "authorization: Bearer <token>" with a ServiceAccount token for the audience %q`, g.policy.Audience)
	}
	hash := sha256.Sum256([]byte(token)) // So that the cache holds no credential.
	user, err := g.users.get(ctx, string(hash[:]), func(ctx context.Context) (*Identity, error) {
		// A stream being checked again is exempt, or its caller could put the check off
		// for ever by using up the address's share.
		if ctx.Value(callerKey{}) == nil && !g.newTokens.Allow(peerHost(ctx)) {
			return nil, status.Error(codes.Unavailable, "too many new tokens from this address")
		}
		return g.authenticate(ctx, token)
	})
	if err != nil {
		return nil, err
	}
	if only := g.policy.OnlyUser; only == "" {
		_, err = g.decisions.get(ctx, string(hash[:])+method, func(ctx context.Context) (*Identity, error) {
			return user, g.authorize(ctx, user.whole, access)
		})
	} else if user.Username != only {
		err = status.Errorf(codes.PermissionDenied, "only %s may call %s, and not %s", only, method, user.Username)
	}
	if err != nil {
		return nil, err
	}
	return context.WithValue(ctx, callerKey{}, user), nil
}

// Recheck is a stream interceptor that cancels a stream's context, with the
// refusal as its cause, once its caller would no longer be admitted. A review
// that cannot be made ends nothing: in an outage nobody could reconnect.
func (g *Guard) Recheck(srv any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx, cancel := context.WithCancelCause(stream.Context())
	defer cancel(nil)
	g.recheckLater(ctx, cancel)
	return handler(srv, &middleware.WrappedServerStream{ServerStream: stream, WrappedContext: ctx})
}

// recheckLater uses a timer, since a waiting goroutine would keep the large stack of its last review.
func (g *Guard) recheckLater(ctx context.Context, cancel context.CancelCauseFunc) {
	due, stop := context.WithTimeout(ctx, g.policy.TTL)
	context.AfterFunc(due, func() {
		if stop(); ctx.Err() != nil {
			return
		}
		if _, err := g.Admit(ctx); isRefusal(err) {
			cancel(err)
		} else {
			g.recheckLater(ctx, cancel)
		}
	})
}

func isRefusal(err error) bool {
	code := status.Code(err)
	return code == codes.Unauthenticated || code == codes.PermissionDenied
}

func peerHost(ctx context.Context) string {
	p, ok := peer.FromContext(ctx)
	if !ok {
		return ""
	}
	host, _, _ := net.SplitHostPort(p.Addr.String())
	return host
}
