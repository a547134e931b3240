cmake_minimum_required(VERSION 3.21)
project(app CUDA)
add_executable(app ../../real/programs/version.cu)
