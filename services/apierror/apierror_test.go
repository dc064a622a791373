package apierror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestRefused(t *testing.T) {
	for err, refused := range map[error]bool{
		nil: false,
		apierrors.NewForbidden(schema.GroupResource{}, "p", errors.New("exceeded quota")): true,
		fmt.Errorf("creating: %w", apierrors.NewTooManyRequests("", 1)):                   true,
		apierrors.NewInternalError(errors.New(`failed calling webhook "x"`)):              true,
		fmt.Errorf("dial: %w", syscall.ECONNREFUSED):                                      true,
		apierrors.NewInternalError(errors.New("etcdserver: request timed out")):           false,
		apierrors.NewTimeoutError("", 1):                                                  false,
		io.ErrUnexpectedEOF:                                                               false,
		context.Canceled:                                                                  false,
	} {
		assert.Equal(t, refused, Refused(err), "%v", err)
	}
}
