cmake_minimum_required(VERSION 3.20)
project(app CUDA)
add_executable(app ../../programs/cudnn.cu)
target_link_libraries(app cudnn nccl)
