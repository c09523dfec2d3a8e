#include "host_containers.cpp"
