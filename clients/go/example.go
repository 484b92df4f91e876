// Adds a folder to a collection, searches it, and learns what one of its subfolders shows.
//
//	buf generate && go mod tidy
//	LOOKALIKE_API_KEY=... go run . FOLDER SUBFOLDER
package main

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	pb "lookalike/generated/lookalike/v1"
)

const (
	collection  = "go-example"
	batchImages = 64
	batchBytes  = 4 << 20
)

// Gives every call a deadline. Any call is safe to send again.
const serviceConfig = `{
	"loadBalancingConfig": [{"round_robin": {}}],
	"methodConfig": [{
		"name": [{}],
		"timeout": "120s",
		"retryPolicy": {
			"maxAttempts": 5,
			"initialBackoff": "0.5s",
			"maxBackoff": "5s",
			"backoffMultiplier": 2,
			"retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED"]
		}
	}]
}`

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: example FOLDER SUBFOLDER")
	}
	folder, subfolder := os.DirFS(os.Args[1]), os.Args[2]
	conn := connect()
	defer conn.Close()
	key := "Bearer " + os.Getenv("LOOKALIKE_API_KEY")
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", key)

	must(pb.NewCollectionServiceClient(conn).CreateCollection(ctx,
		&pb.CreateCollectionRequest{Name: collection, ExistOk: true}))
	ids := addFolder(ctx, pb.NewImageServiceClient(conn), folder)
	fmt.Printf("added %d images\n", len(ids))

	var yes, no []string
	for _, id := range ids {
		if strings.HasPrefix(id, subfolder+"/") {
			yes = append(yes, id)
		} else {
			no = append(no, id)
		}
	}
	if len(yes) == 0 {
		log.Fatalf("there is no image in %s", subfolder)
	}

	example := &pb.Example{Image: &pb.Example_Data{Data: must(fs.ReadFile(folder, yes[0]))}}
	found := must(pb.NewSearchServiceClient(conn).Search(ctx,
		&pb.SearchRequest{Collection: collection, Like: []*pb.Example{example}, PageSize: 5}))
	for _, hit := range found.Hits {
		fmt.Printf("similar %.3f %s\n", hit.Score, hit.Image.Id)
	}

	concepts := pb.NewConceptServiceClient(conn)
	marks := append(markFive(yes, pb.Mark_ANSWER_YES), markFive(no, pb.Mark_ANSWER_NO)...)
	must(concepts.TeachConcept(ctx, &pb.TeachConceptRequest{
		Collection: collection, Concept: subfolder, Lesson: &pb.Lesson{Marks: marks}}))
	matched := must(concepts.FindMatches(ctx,
		&pb.FindMatchesRequest{Collection: collection, Concept: subfolder, PageSize: 10}))
	for _, match := range matched.Matches {
		fmt.Printf("match %.3f %s\n", match.Probability, match.Image.Id)
	}
}

func connect() *grpc.ClientConn {
	server := os.Getenv("LOOKALIKE_SERVER")
	if server == "" {
		server = "127.0.0.1:50051"
	}
	security := grpc.WithInsecure()
	if ca := os.Getenv("LOOKALIKE_SERVER_CA"); ca != "" {
		security = grpc.WithTransportCredentials(must(credentials.NewClientTLSFromFile(ca, "")))
	}
	// Only requests that fit in this buffer are sent again.
	retryBuffer := grpc.WithDefaultCallOptions(grpc.MaxRetryRPCBufferSize(4 * batchBytes))
	return must(grpc.Dial(server, security, retryBuffer, grpc.WithDefaultServiceConfig(serviceConfig)))
}

// addFolder returns the ids of the files that were images.
func addFolder(ctx context.Context, images pb.ImageServiceClient, folder fs.FS) (ids []string) {
	var batch []*pb.NewImage
	bytes := 0
	send := func() {
		reply := must(images.AddImages(ctx, &pb.AddImagesRequest{Collection: collection, Images: batch}))
		for _, result := range reply.Results {
			if result.Failure != nil {
				log.Printf("skipped %s: %s", result.Id, result.Failure.Message)
			} else {
				ids = append(ids, result.Id)
			}
		}
		batch, bytes = nil, 0
	}
	err := fs.WalkDir(folder, ".", func(id string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data := must(fs.ReadFile(folder, id))
		batch, bytes = append(batch, &pb.NewImage{Id: id, Data: data}), bytes+len(data)
		if len(batch) == batchImages || bytes >= batchBytes {
			send()
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	if len(batch) > 0 {
		send()
	}
	return ids
}

// markFive marks at most five of the images, evenly spread.
func markFive(ids []string, answer pb.Mark_Answer) (marks []*pb.Mark) {
	for position := 0; position < len(ids); position += (len(ids) + 4) / 5 {
		marks = append(marks, &pb.Mark{Id: ids[position], Answer: answer})
	}
	return marks
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
