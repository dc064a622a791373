//go:build dev

// Deviceplugin offers a kubelet imaginary devices. Usage: deviceplugin RESOURCE COUNT
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"path"
	"strconv"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	api "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: deviceplugin RESOURCE COUNT")
	}
	count, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	endpoint := path.Base(args[0]) + ".sock"
	_ = os.Remove(api.DevicePluginPath + endpoint) // A killed plugin leaves it behind.
	listener, err := net.Listen("unix", api.DevicePluginPath+endpoint)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	defer server.Stop()
	api.RegisterDevicePluginServer(server, plugin{count: count})
	go func() { _ = server.Serve(listener) }()

	kubelet, err := grpc.NewClient("unix://"+api.KubeletSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	if _, err := api.NewRegistrationClient(kubelet).Register(ctx, &api.RegisterRequest{Version: api.Version, Endpoint: endpoint, ResourceName: args[0]}); err != nil {
		return fmt.Errorf("registering: %w", err)
	}
	<-ctx.Done()
	return nil
}

type plugin struct {
	api.UnimplementedDevicePluginServer

	count int
}

func (plugin) GetDevicePluginOptions(context.Context, *api.Empty) (*api.DevicePluginOptions, error) {
	return &api.DevicePluginOptions{}, nil
}

func (p plugin) ListAndWatch(_ *api.Empty, stream api.DevicePlugin_ListAndWatchServer) error {
	list := &api.ListAndWatchResponse{}
	for i := range p.count {
		list.Devices = append(list.Devices, &api.Device{ID: strconv.Itoa(i), Health: api.Healthy})
	}
	if err := stream.Send(list); err != nil {
		return err
	}
	<-stream.Context().Done()
	return nil
}

func (plugin) Allocate(_ context.Context, req *api.AllocateRequest) (*api.AllocateResponse, error) {
	reply := &api.AllocateResponse{}
	for range req.GetContainerRequests() {
		reply.ContainerResponses = append(reply.ContainerResponses, &api.ContainerAllocateResponse{})
	}
	return reply, nil
}
