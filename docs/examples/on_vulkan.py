"""Runs the kernel as SPIR-V on Vulkan. Needs `pip install vulkan numpy`."""

import vulkan as vk
from particles import SOURCE, contents, show, workgroups

import retint

KINDS = {
    "uniform": (vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT),
    "storage": (vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
}
HOST_MEMORY = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT

output = retint.compile(SOURCE, target="spirv")
bindings = output.bindings["advance"]

application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 1, 0))
instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
adapter = vk.vkEnumeratePhysicalDevices(instance)[0]
families = vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter)
family = next(index for index, found in enumerate(families) if found.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])]
device = vk.vkCreateDevice(adapter, vk.VkDeviceCreateInfo(pQueueCreateInfos=queues), None)


def create(kind, **fields):
    return getattr(vk, f"vkCreate{kind}")(device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)


def mapped_buffer(data, usage):
    buffer = create("Buffer", size=len(data), usage=usage)
    needs, memory = vk.vkGetBufferMemoryRequirements(device, buffer), vk.vkGetPhysicalDeviceMemoryProperties(adapter)
    allowed = (index for index in range(memory.memoryTypeCount) if needs.memoryTypeBits >> index & 1)
    index = next(index for index in allowed if memory.memoryTypes[index].propertyFlags & HOST_MEMORY == HOST_MEMORY)
    allocated = vk.vkAllocateMemory(
        device, vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index), None
    )
    vk.vkBindBufferMemory(device, buffer, allocated, 0)
    mapped = vk.vkMapMemory(device, allocated, 0, len(data), 0)
    mapped[:] = data
    return buffer, mapped


slots = [vk.VkDescriptorSetLayoutBinding(b.slot, KINDS[b.kind][0], 1, vk.VK_SHADER_STAGE_COMPUTE_BIT) for b in bindings]
set_layout = create("DescriptorSetLayout", pBindings=slots)
sizes = [vk.VkDescriptorPoolSize(KINDS[binding.kind][0], 1) for binding in bindings]
pool = create("DescriptorPool", maxSets=1, pPoolSizes=sizes)
sets = vk.vkAllocateDescriptorSets(
    device, vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[set_layout])
)

mapped = {}
for binding in bindings:
    descriptor_type, usage = KINDS[binding.kind]
    buffer, mapped[binding.name] = mapped_buffer(contents[binding.name], usage)
    whole = [vk.VkDescriptorBufferInfo(buffer=buffer, range=len(contents[binding.name]))]
    write = vk.VkWriteDescriptorSet(
        dstSet=sets[0], dstBinding=binding.slot, descriptorCount=1, descriptorType=descriptor_type, pBufferInfo=whole
    )
    vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)

layout = create("PipelineLayout", pSetLayouts=[set_layout])
stage = vk.VkPipelineShaderStageCreateInfo(
    stage=vk.VK_SHADER_STAGE_COMPUTE_BIT,
    module=create("ShaderModule", codeSize=len(output.code), pCode=output.code),
    pName=output.entry_points["advance"],
)
pipelines = vk.vkCreateComputePipelines(
    device, None, 1, [vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)], None
)

allocation = vk.VkCommandBufferAllocateInfo(
    commandPool=create("CommandPool", queueFamilyIndex=family), commandBufferCount=1
)
commands = vk.vkAllocateCommandBuffers(device, allocation)[0]
vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipelines[0])
vk.vkCmdBindDescriptorSets(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, sets, 0, None)
vk.vkCmdDispatch(commands, workgroups, 1, 1)
to_host = vk.VkMemoryBarrier(srcAccessMask=vk.VK_ACCESS_SHADER_WRITE_BIT, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT)
stages = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_PIPELINE_STAGE_HOST_BIT
vk.vkCmdPipelineBarrier(commands, *stages, 0, 1, [to_host], 0, None, 0, None)
vk.vkEndCommandBuffer(commands)

queue = vk.vkGetDeviceQueue(device, family, 0)
vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], None)
vk.vkQueueWaitIdle(queue)
show(mapped["swarm"])
