package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/strip"
	v1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

func TestTheWatchersFurthestBehindAreDropped(t *testing.T) {
	const stuck, nodes = 200, 4000
	s := New()
	s.MarkCurrent("1")
	dropped := map[*Watcher]bool{}
	open := func() *Watcher {
		w, err := s.Watch(&View{})
		require.NoError(t, err)
		w.OnOverflow(func() { dropped[w] = true })
		require.NotNil(t, w.Next(false).GetSynced())
		return w
	}
	reader := open()
	for range stuck {
		open()
	}
	for i := range nodes {
		encoded, err := proto.Marshal(&v1.Node{Uid: fmt.Sprint(i)})
		require.NoError(t, err)
		require.NoError(t, s.Put(strip.Node{Name: fmt.Sprint(i), Encoded: encoded}, "2"))
		if i%100 == 0 {
			require.NotNil(t, reader.Next(false).GetChanges())
		}
	}
	total, _ := s.backlog()
	assert.LessOrEqual(t, total, maxBacklog+stuck*backlogCheckEvery)
	assert.InDelta(t, stuck-maxBacklog/nodes, len(dropped), 1)
	assert.False(t, dropped[reader])
}
