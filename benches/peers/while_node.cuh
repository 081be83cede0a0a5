// A loop that stays on the device: a CUDA graph with a conditional while node.
#pragma once

#include "peer.cuh"

// `before(stream)` and `body(stream, condition)` queue the work, which is recorded and not run. The body runs
// once, and then again until one of its kernels sets the condition to 0.
template <class Before, class Body>
cudaGraphExec_t build_loop(Before before, Body body) {
  cudaStream_t stream;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  auto record = [&](cudaGraph_t into, auto queue_work) {
    CUDA(cudaStreamBeginCaptureToGraph(stream, into, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
    queue_work();
    CUDA(cudaStreamEndCapture(stream, &into));
  };

  cudaGraph_t graph;
  CUDA(cudaGraphCreate(&graph, 0));
  record(graph, [&] { before(stream); });
  size_t count;
  CUDA(cudaGraphGetNodes(graph, nullptr, &count));
  std::vector<cudaGraphNode_t> earlier(count);
  CUDA(cudaGraphGetNodes(graph, earlier.data(), &count));

  cudaGraphConditionalHandle condition;
  CUDA(cudaGraphConditionalHandleCreate(&condition, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
  loop.conditional.handle = condition;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node;
#if CUDART_VERSION >= 13000
  CUDA(cudaGraphAddNode(&node, graph, earlier.data(), nullptr, count, &loop));
#else
  CUDA(cudaGraphAddNode(&node, graph, earlier.data(), count, &loop));
#endif
  record(loop.conditional.phGraph_out[0], [&] { body(stream, condition); });

  cudaGraphExec_t ready;
  CUDA(cudaGraphInstantiate(&ready, graph, 0));
  return ready;
}
