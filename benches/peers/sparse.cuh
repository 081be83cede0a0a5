// y = A·x by cuSPARSE, for a square f32 matrix in compressed sparse row form.
#pragma once
#include <cusparse.h>

#include "peer.cuh"

#define SPARSE(call) \
  if (cusparseStatus_t status = (call)) stop(std::string(#call ": ") + cusparseGetErrorString(status))

class SparseProduct {
 public:
  SparseProduct(u32 rows, size_t entries, const u32* offsets, const u32* indices, const float* values,
                const float* from, float* to) {
    SPARSE(cusparseCreate(&handle));
    SPARSE(cusparseCreateConstCsr(&a, rows, rows, entries, offsets, indices, values, CUSPARSE_INDEX_32I,
                                  CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    SPARSE(cusparseCreateConstDnVec(&x, rows, from, CUDA_R_32F));
    SPARSE(cusparseCreateDnVec(&y, rows, to, CUDA_R_32F));
    size_t bytes;
    SPARSE(call(cusparseSpMV_bufferSize, &bytes));
    scratch = allocate<char>(bytes);
  }

  void preprocess() const { SPARSE(call(cusparseSpMV_preprocess, scratch)); }

  void run() const { SPARSE(call(cusparseSpMV, scratch)); }

 private:
  template <class Function, class Last>
  cusparseStatus_t call(Function function, Last last) const {
    const float one = 1, zero = 0;
    return function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, x, &zero, y, CUDA_R_32F,
                    CUSPARSE_SPMV_ALG_DEFAULT, last);
  }

  cusparseHandle_t handle;
  cusparseConstSpMatDescr_t a;
  cusparseConstDnVecDescr_t x;
  cusparseDnVecDescr_t y;
  char* scratch;
};
